#include "base/socket.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"

namespace sandboxctl {
namespace {

UniqueFd make_socket(int family, int flags = 0) {
  UniqueFd socket{check(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), "make a socket")};
  const int on = 1;
  // Accepted sockets inherit this.
  if (family != AF_UNIX) ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return socket;
}

sockaddr_un unix_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof address.sun_path) fail_errno("use the socket " + path, ENAMETOOLONG);
  path.copy(static_cast<char*>(address.sun_path), path.size());
  return address;
}

sockaddr_in tcp_address(in_addr_t host, std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(host)}, .sin_zero = {}};
}

template <typename Address>
UniqueFd connect_to(int family, const Address& address, const std::string& name) {
  auto socket = make_socket(family);
  // Bounds the wait on a listener that has stopped accepting.
  const timeval io_timeout{.tv_sec = 10, .tv_usec = 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &io_timeout, sizeof io_timeout);
  const auto action = "connect to " + name;
  check(TEMP_FAILURE_RETRY(
            ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address)),
        action);
  return socket;
}

template <typename Address>
UniqueFd listen_at(int family, const Address& address, const std::string& name) {
  auto socket = make_socket(family, SOCK_NONBLOCK);
  const auto action = "listen on " + name;
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    if (errno != EADDRINUSE) fail_errno(action);
    fail(ErrorCode::name_in_use, "cannot " + action + ": it is in use",
         "pick another, or 0 for any free one");
  }
  check(::listen(socket.get(), SOMAXCONN), action);
  return socket;
}

// Going through a descriptor pins the file that was checked, and lifts the 107-byte limit on the path.
UniqueFd connect_through_descriptor(const std::string& path, int flags) {
  const auto action = "connect to " + path;
  const UniqueFd file{check(::open(path.c_str(), O_PATH | O_CLOEXEC | flags), action)};
  struct stat status{};
  check(::fstat(file.get(), &status), action);
  if (!S_ISSOCK(status.st_mode)) fail_errno(action, ENOTSOCK);
  return connect_to(AF_UNIX, unix_address(path_of(file.get())), path);
}

}  // namespace

UniqueFd connect_unix(const std::string& path) { return connect_through_descriptor(path, 0); }

UniqueFd connect_unix_untrusted(const std::string& path) {
  return connect_through_descriptor(path, O_NOFOLLOW);
}

UniqueFd connect_loopback(std::uint16_t port) {
  return connect_to(AF_INET, tcp_address(INADDR_LOOPBACK, port), "127.0.0.1:" + std::to_string(port));
}

UniqueFd connect_loopback6(std::uint16_t port) {
  const sockaddr_in6 address{AF_INET6, htons(port), 0, in6addr_loopback, 0};
  return connect_to(AF_INET6, address, "[::1]:" + std::to_string(port));
}

UniqueFd listen_unix(const std::string& path) {
  ::unlink(path.c_str());
  if (path.size() < sizeof sockaddr_un::sun_path) return listen_at(AF_UNIX, unix_address(path), path);
  // Going through its folder's descriptor lifts the limit on the path.
  const auto slash = path.rfind('/');
  const auto folder = open_file(path.substr(0, slash), O_PATH | O_DIRECTORY);
  return listen_at(AF_UNIX, unix_address(path_of(folder.get()) + path.substr(slash)), path);
}

UniqueFd listen_tcp(std::uint16_t port) { return listen_tcp(INADDR_ANY, port); }

UniqueFd listen_tcp(std::uint32_t address, std::uint16_t port) {
  return listen_at(AF_INET, tcp_address(address, port), "port " + std::to_string(port));
}

UniqueFd listen_loopback(std::uint16_t port) {
  return listen_at(AF_INET, tcp_address(INADDR_LOOPBACK, port), "local port " + std::to_string(port));
}

std::uint16_t bound_port(int socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  check(::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size), "read a socket's port");
  return ntohs(address.sin_port);
}

std::pair<UniqueFd, UniqueFd> make_socket_pair() {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {UniqueFd{ends[0]}, UniqueFd{ends[1]}};
}

void block_sigpipe() {
  sigset_t pipe;
  ::sigemptyset(&pipe);
  ::sigaddset(&pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &pipe, nullptr);
}

std::optional<std::size_t> send_some(int socket, std::string_view data) {
  const auto count =
      TEMP_FAILURE_RETRY(::send(socket, data.data(), data.size(), MSG_NOSIGNAL | MSG_DONTWAIT));
  if (count >= 0) return static_cast<std::size_t>(count);
  if (errno == EAGAIN) return 0;
  return std::nullopt;
}

bool send_all(int socket, std::string_view data) {
  while (!data.empty()) {
    const auto count = TEMP_FAILURE_RETRY(::send(socket, data.data(), data.size(), MSG_NOSIGNAL));
    if (count < 0) return false;
    data.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

}  // namespace sandboxctl
