#pragma once

#include <functional>

#include "verb.h"

namespace sandboxctl::cli {

/// Runs the verb that the arguments name, and gives the exit status.
int run_verb_of(std::vector<std::string> arguments, const std::vector<Verb>& verbs, Context& context);

/// Runs the body of a program. It reports an exception, and gives the exit status for it.
int run_program(const std::function<int(Context&)>& body);

}  // namespace sandboxctl::cli
