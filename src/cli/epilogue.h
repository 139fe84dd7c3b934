#pragma once

#include "verb.h"

namespace sandboxctl::cli {

Flag apply_flag(bool& applies);

/// What follows the use of a sandbox that the program owns. Each step is tried whatever became of the others,
/// and the first failure is thrown last.
class Epilogue {
 public:
  Epilogue(const Console& console, Sandbox& sandbox) : console_(console), sandbox_(sandbox) {}

  bool attempt(const std::function<void()>& step);
  /// Applies the changes and fetches the commits.
  void keep_work() const;
  /// Saves what is left, and removes the sandbox unless that fails.
  void finish();

 private:
  [[nodiscard]] bool is_gone() const;
  void save_work() const;

  const Console& console_;
  Sandbox& sandbox_;
  std::exception_ptr failure_;
};

}  // namespace sandboxctl::cli
