#include "net/socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace sandboxctl::net {
namespace {

[[noreturn]] void fail_as_broken() { throw TransportError{std::generic_category().message(errno)}; }

}  // namespace

Socket::Socket(UniqueFd fd, int client) : fd_(std::move(fd)), client_(client) { set_nonblocking(fd_.get()); }

void Socket::wait(short events) const {
  std::array polled{pollfd{fd(), events, 0}, pollfd{client_, 0, 0}};
  const Deadline deadline{io_timeout};
  if (TEMP_FAILURE_RETRY(::poll(polled.data(), polled.size(), deadline.poll_timeout())) == 0)
    throw TransportError{"it stayed silent for too long"};
  if (polled[0].revents == 0) throw TransportError{"the client has gone"};
}

std::size_t Socket::read(std::span<char> buffer) {
  while (true) {
    const auto count = ::recv(fd(), buffer.data(), buffer.size(), 0);
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EAGAIN && errno != EINTR) fail_as_broken();
    wait(POLLIN);
  }
}

void Socket::write(std::string_view first, std::string_view second, std::string_view third) {
  std::array parts{first, second, third};
  while (!parts[0].empty() || !parts[1].empty() || !parts[2].empty()) {
    std::array<iovec, 3> pieces{};
    // NOLINTNEXTLINE(*-const-cast): iovec serves both reading and writing
    std::ranges::transform(parts, pieces.begin(),
                           [](auto part) { return iovec{const_cast<char*>(part.data()), part.size()}; });
    msghdr message{};
    message.msg_iov = pieces.data();
    message.msg_iovlen = pieces.size();
    const auto count = ::sendmsg(fd(), &message, MSG_NOSIGNAL);
    if (count < 0) {
      if (errno != EAGAIN && errno != EINTR) fail_as_broken();
      wait(POLLOUT);
      continue;
    }
    for (auto left = static_cast<std::size_t>(count); auto& part : parts) {
      const auto taken = std::min(left, part.size());
      part.remove_prefix(taken);
      left -= taken;
    }
  }
}

char Socket::peek() const {
  wait(POLLIN);
  char next = 0;
  ::recv(fd(), &next, 1, MSG_PEEK);
  return next;
}

bool Socket::is_quiet() const {
  pollfd polled{fd(), POLLIN, 0};
  return ::poll(&polled, 1, 0) == 0;
}

}  // namespace sandboxctl::net
