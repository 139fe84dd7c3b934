#include "loop/log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <tuple>
#include <utility>

#include "wire/config.h"

namespace sandboxctl::server {
namespace {

// Under the local engine the log is a file that nobody rotates. For a pipe, lseek fails.
void free_old_part(std::size_t just_written) noexcept {
  static std::size_t unchecked = 0;
  unchecked += just_written;
  if (unchecked < wire::kept_log_bytes / 16) return;
  unchecked = 0;
  const auto excess = ::lseek(STDERR_FILENO, 0, SEEK_CUR) - static_cast<off_t>(wire::kept_log_bytes);
  if (excess > 0) ::fallocate(STDERR_FILENO, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, excess);
}

}  // namespace

void log(std::string_view message) noexcept {
  std::ignore = std::fprintf(stderr, "sandboxctl: %.*s\n", static_cast<int>(message.size()), message.data());
  free_old_part(message.size());
}

void log_output(std::string_view bytes) noexcept {
  std::ignore = std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  std::ignore = std::fflush(stdout);
  free_old_part(bytes.size());
}

void BatchedLog::add(std::string_view message) {
  held_.append(held_.empty() ? "" : "\nsandboxctl: ").append(message);
  if (!pause_.is_set()) flush();
}

void BatchedLog::flush() {
  if (held_.empty()) return;
  log(std::exchange(held_, {}));
  pause_.start(std::chrono::milliseconds{20});
}

}  // namespace sandboxctl::server
