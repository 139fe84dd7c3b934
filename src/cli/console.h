#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/sandboxctl.h>

namespace sandboxctl::cli {

inline constexpr auto wipe_line = "\r\x1b[K";

/// sandboxctl exits with this status when it fails itself.
inline constexpr int own_failure = 125;

/// This is thrown when the reader of our output has closed the pipe.
struct BrokenPipe : std::exception {};

/// The console prints all of the program's output. Results go to stdout, and everything else to stderr.
struct Console {
  bool json = false;
  bool verbose = false;
  bool quiet = false;

  static void write(Stream stream, std::string_view bytes);
  static void print_line(std::string_view text);
  /// Pads the columns to line up.
  static void print_table(const std::vector<std::vector<std::string>>& rows);

  void emit(EventLevel level, std::string_view message) const noexcept;
  void report(const Error& error) const noexcept;
};

}  // namespace sandboxctl::cli
