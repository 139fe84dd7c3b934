#pragma once

#include <span>
#include <string_view>

#include "base/deadline.h"
#include "base/fd.h"
#include "net/http_client.h"
#include "net/limits.h"

namespace sandboxctl::net {

/// This is a connection whose calls block, with a timeout. They throw TransportError.
class Socket {
 public:
  /// Any wait ends when the socket `client` is closed, if one is given.
  explicit Socket(UniqueFd fd, int client = -1);
  Socket(Socket&&) = default;
  Socket& operator=(Socket&&) = delete;
  virtual ~Socket() = default;

  /// Gives 0 at EOF.
  virtual std::size_t read(std::span<char> buffer);
  /// The parts are sent together.
  virtual void write(std::string_view first, std::string_view second = {}, std::string_view third = {});
  /// Tells the peer that what it got was complete.
  virtual void finish() {}

  /// Gives the next byte, which stays unread.
  [[nodiscard]] char peek() const;
  /// Says whether the peer of an idle connection has neither closed it nor sent anything.
  [[nodiscard]] bool is_quiet() const;
  [[nodiscard]] int fd() const { return fd_.get(); }
  /// `events` are those of poll().
  void wait(short events) const;

  std::chrono::milliseconds io_timeout = limits::silence;

 private:
  UniqueFd fd_;
  int client_;
};

}  // namespace sandboxctl::net
