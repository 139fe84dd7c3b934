#include "base/fd.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "base/error.h"

namespace sandboxctl {

void UniqueFd::reset(int fd) noexcept {
  if (fd_ >= 0) ::close(fd_);
  fd_ = fd;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {UniqueFd{ends[0]}, UniqueFd{ends[1]}};
}

UniqueFd make_eventfd() {
  return UniqueFd{check(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd")};
}

UniqueFd make_memory_file() {
  return UniqueFd{check(::memfd_create("sandboxctl", MFD_CLOEXEC), "make a file")};
}

UniqueFd duplicate(int fd) { return UniqueFd{check(::fcntl(fd, F_DUPFD_CLOEXEC, 3), "copy a descriptor")}; }

UniqueFd open_file(const std::string& path, int flags, mode_t mode) {
  UniqueFd file{::open(path.c_str(), flags | O_CLOEXEC, mode)};
  if (const int number = errno; !file) fail_errno("open " + path, number);
  return file;
}

void set_nonblocking(int fd) {
  check(::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK), "set a descriptor's flags");
}

std::size_t unread_bytes(int pipe) {
  int count = 0;
  ::ioctl(pipe, FIONREAD, &count);
  return static_cast<std::size_t>(count);
}

void signal_eventfd(int fd) noexcept { ::eventfd_write(fd, 1); }

std::optional<std::string_view> read_some(int fd, std::span<char> buffer) {
  const auto count = TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size()));
  if (count > 0) return std::string_view{buffer.data(), static_cast<std::size_t>(count)};
  if (count < 0 && errno == EAGAIN) return std::string_view{};
  return std::nullopt;
}

void write_all(int fd, std::string_view data, std::string_view what) {
  while (!data.empty()) {
    const auto count = TEMP_FAILURE_RETRY(::write(fd, data.data(), data.size()));
    if (const int number = errno; count < 0) fail_errno("write " + std::string{what}, number);
    data.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::size_t read_or_fail(int fd, std::span<char> buffer) {
  return static_cast<std::size_t>(
      check(TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size())), "read a file"));
}

std::string read_from_start(int fd, std::size_t maximum) {
  const auto size = static_cast<std::size_t>(check(::lseek(fd, 0, SEEK_END), "read a file"));
  ::lseek(fd, 0, SEEK_SET);
  std::string content(std::min(size, maximum), '\0');
  std::size_t filled = 0;
  while (const auto count = read_or_fail(fd, std::span{content}.subspan(filled))) filled += count;
  content.resize(filled);
  return content;
}

std::optional<std::string> read_whole_file(const std::string& path) {
  const UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 4096> buffer{};
  while (const auto chunk = read_some(file.get(), buffer)) content += *chunk;
  return content;
}

std::string path_of(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

}  // namespace sandboxctl
