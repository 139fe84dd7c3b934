#pragma once

#include <chrono>
#include <cstdint>

#include "console.h"

namespace sandboxctl::cli {

/// The bar takes one line of the terminal, and is erased at the end.
class ProgressBar {
 public:
  /// Says whether to show a bar, which needs a terminal on stderr and no --quiet.
  static bool suits(const Console& console);

  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(std::uint64_t done, std::uint64_t total);

 private:
  std::chrono::steady_clock::time_point drawn_;
  bool is_shown_ = false;
};

}  // namespace sandboxctl::cli
