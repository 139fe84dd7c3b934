#pragma once

#include <span>
#include <string_view>

#include "base/deadline.h"
#include "base/fd.h"
#include "gateway/limits.h"
#include "http/client.h"

namespace sandboxctl::gateway {

using http::TransportError;

/// A connection whose calls wait, but not for ever. They throw TransportError.
class Socket {
 public:
  /// Any wait ends when the socket `client` is closed, if one is given.
  explicit Socket(UniqueFd fd, int client = -1);
  Socket(Socket&&) = default;
  Socket& operator=(Socket&&) = delete;
  virtual ~Socket() = default;

  /// Gives 0 at the end.
  virtual std::size_t read(std::span<char> buffer);
  /// The parts leave together.
  virtual void write(std::string_view first, std::string_view second = {}, std::string_view third = {});
  /// Tells the peer that what it got was complete.
  virtual void finish() {}

  /// The next byte, which stays unread.
  [[nodiscard]] char peek() const;
  /// For an idle one: the peer has neither closed it nor spoken.
  [[nodiscard]] bool is_quiet() const;
  [[nodiscard]] int fd() const { return fd_.get(); }
  /// `events` are those of poll().
  void wait(short events) const;

  std::chrono::milliseconds patience = limits::silence;

 private:
  UniqueFd fd_;
  int client_;
};

}  // namespace sandboxctl::gateway
