#pragma once

#include <string>
#include <vector>

#include "verb.h"

namespace sandboxctl::cli {

struct Invocation {
  /// The verb is null if the help was printed instead.
  const Verb* verb = nullptr;
  std::vector<std::string> operands;
};

/// Calls the setters of the flags that were given, and fills `context`. Throws UsageError.
Invocation parse(std::vector<std::string> arguments, const std::vector<Verb>& verbs, Context& context);

}  // namespace sandboxctl::cli
