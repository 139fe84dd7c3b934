#include "support/raw_http.h"

#include <sys/socket.h>

#include <array>

#include "base/socket.h"
#include "base/text.h"
#include "support/program.h"

namespace sandboxctl::test {
namespace {

constexpr std::string_view unix_scheme = "unix://";

}  // namespace

Reply curl(const SandboxInfo& sandbox, const std::string& path, const std::string& body, const Words& flags) {
  auto argv = Words{"curl", "--silent", "--noproxy", "*", "--write-out", "%{stderr}%{http_code}"} + flags;
  if (!sandbox.token.empty()) argv = argv + Words{"--oauth2-bearer", sandbox.token};
  if (!body.empty()) argv = argv + Words{"--data-binary", "@-"};
  const auto where =
      sandbox.endpoint.starts_with(unix_scheme)
          ? Words{"--unix-socket", sandbox.endpoint.substr(unix_scheme.size()), "http://localhost" + path}
          : Words{sandbox.endpoint + path};
  const auto finished = run(argv + where, body);
  return {std::stoi(finished.err), finished.out};
}

RawConnection::RawConnection(const SandboxInfo& sandbox)
    : socket_(connect_unix(sandbox.endpoint.substr(unix_scheme.size()))) {
  const timeval io_timeout{.tv_sec = 30, .tv_usec = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &io_timeout, sizeof io_timeout);
}

void RawConnection::send(const std::string& bytes) const { write_all(socket_.get(), bytes, "a request"); }

std::string RawConnection::read_until(const std::string& text) const {
  std::string received;
  std::array<char, 4096> buffer{};
  while (!contains(received, text)) {
    const auto bytes = read_some(socket_.get(), buffer);
    if (!bytes) break;
    if (bytes->empty()) throw std::runtime_error{"the server is silent after: " + received};
    received += *bytes;
  }
  return received;
}

std::string request_start(const SandboxInfo& sandbox, const std::string& method, const std::string& target) {
  return method + " " + target + " HTTP/1.1\r\nAuthorization: Bearer " + sandbox.token + "\r\n";
}

}  // namespace sandboxctl::test
