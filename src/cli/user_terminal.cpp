#include "user_terminal.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>

namespace sandboxctl::cli {
namespace {

// The process has one terminal, and the thread that takes signals may have to restore it.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
termios original{};
std::atomic<bool> is_raw = false;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

}  // namespace

bool stdin_is_terminal() { return ::isatty(STDIN_FILENO) != 0; }

void discard_typed_input() { ::tcflush(STDIN_FILENO, TCIFLUSH); }

TerminalSize window_size() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO}) {
    winsize size{};
    if (::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return {size.ws_row, size.ws_col};
  }
  return {};
}

RawMode::RawMode() {
  if (::tcgetattr(STDIN_FILENO, &original) < 0) return;
  auto raw = original;
  ::cfmakeraw(&raw);
  is_raw = true;
  ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

void RawMode::restore() noexcept {
  if (is_raw.exchange(false)) ::tcsetattr(STDIN_FILENO, TCSANOW, &original);
}

}  // namespace sandboxctl::cli
