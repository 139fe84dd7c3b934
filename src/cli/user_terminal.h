#pragma once

#include <sandboxctl/command.h>

namespace sandboxctl::cli {

bool stdin_is_terminal();

/// Drops the keys that have been typed and not yet read.
void discard_typed_input();

/// Gives the size of the user's terminal, or 80 by 24 if there is none.
TerminalSize window_size();

/// While this object lives, every key passes straight through, even Ctrl-C. It does nothing if stdin is not a
/// terminal.
class RawMode {
 public:
  RawMode();
  RawMode(const RawMode&) = delete;
  RawMode& operator=(const RawMode&) = delete;
  ~RawMode() { restore(); }

  /// Restores the terminal. Call it before an exit that runs no destructors.
  static void restore() noexcept;
};

}  // namespace sandboxctl::cli
