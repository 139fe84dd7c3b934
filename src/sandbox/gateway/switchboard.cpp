#include "sandbox/gateway/switchboard.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <array>

#include "base/socket.h"

namespace sandboxctl::sandbox {

UniqueFd Switchboard::dial(const char* target, const std::stop_token& stop) {
  auto socket = server_->call({.target = target, .upgrade = wire::gateway_protocol, .stop = stop}).upgraded;
  if (!socket || send_some(socket.get(), "\n") != 1)
    fail(ErrorCode::sandbox_dead, "the sandbox does not take the gateway");
  return socket;
}

UniqueFd Switchboard::open_line(const std::stop_token& stop) try {
  auto line = dial("/v1/gateway/news", stop);
  gateway::Socket socket{duplicate(line.get())};
  socket.patience = client::Client::default_patience;
  std::array<char, 1> greeting{};
  if (socket.read(greeting) == 0) throw gateway::TransportError{"it closed the connection"};
  return line;
} catch (const gateway::TransportError& error) {
  fail(ErrorCode::sandbox_dead, std::string{"the sandbox does not take the gateway: "} + error.what());
}

// Root in the sandbox can say anything here, at any rate.
void Switchboard::listen(int line) try {
  gateway::Socket socket{duplicate(line)};
  socket.patience = std::chrono::hours{24};
  std::array<char, 16 * KiB> buffer{};
  std::string unread;
  while (const auto count = unread.size() < 16 * wire::longest_noted_command ? socket.read(buffer) : 0) {
    const auto lines = split(unread.append(buffer.data(), count), '\n');
    for (const auto one : std::span{lines}.first(lines.size() - 1)) hear(wire::decode_news(one));
    unread = std::string{lines.back()};
  }
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the caller opens a new line
}

void Switchboard::hear(const wire::News& news) {
  if (news.command) {
    gateway_.audit.try_to_add({.event = "command", .subject = *news.command});
    return;
  }
  clients_.remove_if([](const ClientThread& client) { return client.is_over.load(); });
  // Some may not have noticed yet that their client has gone.
  if (clients_.size() >= 2 * wire::most_proxy_connections)
    fail(ErrorCode::resource_exhausted, "too many clients");
  auto& client = clients_.emplace_back();
  client.thread = std::jthread{[this, &client](const std::stop_token& stop) {
    serve(stop);
    client.is_over = true;
  }};
}

void Switchboard::serve(const std::stop_token& stop) noexcept try {
  block_sigpipe();
  const auto socket = dial("/v1/gateway/client", stop);
  const int room = 1 * MiB;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  const std::stop_callback unblock{stop, [&] { ::shutdown(socket.get(), SHUT_RDWR); }};
  gateway::serve_client(gateway_, duplicate(socket.get()));
} catch (const std::exception& error) {
  gateway_.audit.try_to_add({.event = "failed", .subject = "a connection", .reason = error.what()});
}

void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace sandboxctl::sandbox
