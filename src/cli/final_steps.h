#pragma once

#include "verb.h"

namespace sandboxctl::cli {

Flag apply_flag(bool& applies);

/// Runs the final steps for a sandbox that the program owns. Each step is tried even if an earlier one
/// failed, and `finish` throws the first failure.
class FinalSteps {
 public:
  FinalSteps(const Console& console, Sandbox& sandbox) : console_(console), sandbox_(sandbox) {}

  bool attempt(const std::function<void()>& step);
  /// Applies the changes and fetches the commits.
  void keep_work() const;
  /// Ends the sandbox. Any work that is left stays as a saved sandbox, and the library warns of that.
  void finish();

 private:
  const Console& console_;
  Sandbox& sandbox_;
  std::exception_ptr failure_;
};

}  // namespace sandboxctl::cli
