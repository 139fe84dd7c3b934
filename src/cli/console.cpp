#include "console.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <tuple>

namespace sandboxctl::cli {
namespace {

// There is nowhere to report that this failed.
void put(std::FILE* file, std::initializer_list<std::string_view> parts) noexcept {
  for (const auto part : parts) std::ignore = std::fwrite(part.data(), 1, part.size(), file);
  std::ignore = std::fflush(file);
}

bool has_terminal() {
  static const bool is_terminal = ::isatty(STDERR_FILENO) != 0;
  return is_terminal;
}

constexpr std::string_view wipe_below = "\x1b[J";

// The cursor goes back to where it began, so that whatever comes next can wipe it.
void show_for_now(std::string_view text) noexcept {
  constexpr std::string_view stop_wrapping = "\x1b[?7l", wrap = "\x1b[?7h", up = "\x1b[A";
  put(stderr, {"\r", wipe_below, stop_wrapping, text, wrap, "\r"});
  for (auto lines = std::ranges::count(text, '\n'); lines > 0; --lines) put(stderr, {up});
}

std::string_view line_start() { return has_terminal() ? wipe_below : ""; }

}  // namespace

void Console::write(Stream stream, std::string_view bytes) {
  pollfd target{.fd = stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO, .events = POLLOUT, .revents = 0};
  // A larger pipe saves most of the switches between us and the reader of a flood.
  if (bytes.size() > 64 * KiB) ::fcntl(target.fd, F_SETPIPE_SZ, 1 * MiB);
  while (!bytes.empty()) {
    const auto count = ::write(target.fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN || errno == EINTR) {
      ::poll(&target, 1, -1);
    } else if (errno == EPIPE) {
      throw BrokenPipe{};
    } else {
      fail(ErrorCode::io_error, "cannot write the output: " + std::generic_category().message(errno),
           "check where it is redirected");
    }
  }
}

void Console::print_line(std::string_view text) { write(Stream::out, std::string{text} + "\n"); }

void Console::print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size() + 2);
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line.append(row[column]).append(column + 1 < row.size() ? widths[column] - row[column].size() : 0, ' ');
    }
    print_line(printable(line));
  }
}

void Console::emit(EventLevel level, std::string_view message) const noexcept {
  if (quiet || (level == EventLevel::debug && !verbose)) return;
  if (level == EventLevel::bars) {
    if (has_terminal()) show_for_now(message);
    return;
  }
  if (level == EventLevel::detail && (!verbose || message.empty())) {
    if (!verbose && has_terminal()) show_for_now(message.substr(message.find_last_of('\n') + 1));
    return;
  }
  put(stderr, {line_start(), level == EventLevel::warning ? "warning: " : "", message, "\n"});
}

void Console::report(const Error& error) const noexcept {
  if (json) {
    put(stdout, {to_json(error), "\n"});
    return;
  }
  put(stderr, {line_start(), "error: ", error.what(), "\n"});
  if (*error.hint() != '\0') put(stderr, {"hint: ", error.hint(), "\n"});
}

}  // namespace sandboxctl::cli
