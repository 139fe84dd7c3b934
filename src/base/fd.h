#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace sandboxctl {

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~UniqueFd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1) noexcept;

 private:
  int fd_ = -1;
};

struct Pipe {
  UniqueFd read, write;
};

// Every descriptor made here is close-on-exec.
Pipe make_pipe();
UniqueFd make_eventfd();
UniqueFd make_memory_file();
UniqueFd duplicate(int fd);
UniqueFd open_file(const std::string& path, int flags, mode_t mode = 0);

void set_nonblocking(int fd);
std::size_t unread_bytes(int pipe);
void signal_eventfd(int fd) noexcept;

/// Gives the bytes read, which are empty if the call would block. Gives std::nullopt at EOF or on any error.
std::optional<std::string_view> read_some(int fd, std::span<char> buffer);
/// Blocks until all is written. `what` names the destination in an error.
void write_all(int fd, std::string_view data, std::string_view what);
/// Appends to a regular file, whose position is at its end, and leaves a hole for each block of zeros.
void write_sparse(int fd, std::string_view data, std::string_view what);

/// Reads a regular file from its start, whatever its position, up to `maximum` bytes.
std::string read_from_start(int fd, std::size_t maximum = SIZE_MAX);
/// Reads from the current position, as a Source does, and throws on an error.
std::size_t read_or_fail(int fd, std::span<char> buffer);
/// Gives std::nullopt if the file cannot be opened.
std::optional<std::string> read_whole_file(const std::string& path);

/// Gives a path that refers to the same file as `fd`, for calls that take only a path.
std::string path_of(int fd);

}  // namespace sandboxctl
