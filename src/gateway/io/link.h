#pragma once

#include <memory>

#include "gateway/io/messages.h"
#include "gateway/io/network.h"
#include "gateway/rules.h"

namespace sandboxctl::gateway {

/// A connection to a server, perhaps through the host's own proxy. Its calls throw TransportError.
class Link {
 public:
  /// With no `upstream`, it denies a site that resolves to any address that is not public. `client` is as
  /// for Socket.
  Link(const Network& network, Site site, const Upstream* upstream, int client = -1);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() = default;

  /// Whether it can carry a request there.
  [[nodiscard]] bool can_serve(const Site& site, const Upstream* upstream) const;

  /// Sends the request's head and `start`. With no `length`, the body is chunked.
  void begin(Request request, std::optional<std::uint64_t> length, std::string_view start);
  void send(std::string_view piece) { write_piece(*socket_, piece, is_chunked_); }
  void end();

  /// Passes over interim replies. Gives nothing if the server closes first.
  std::optional<Head> read_reply();
  std::string_view read_body() { return reader_.read_body(); }

 private:
  void open_tunnel(const OuterProxy& proxy);

  Site site_;
  const Upstream* upstream_;
  /// Only while it takes plain requests.
  std::optional<OuterProxy> proxy_;
  std::unique_ptr<Socket> socket_;
  MessageReader reader_{[this](std::span<char> buffer) { return socket_->read(buffer); }};
  bool is_chunked_ = false, wants_only_head_ = false, has_sent_all_ = false, keeps_alive_ = false;
};

/// The value of `header` that carries the credential's secret.
std::string secret_header_value(const Credential& credential, const std::string& header);

struct Answer {
  int status = 0;
  std::string body{};
};

/// A request of our own, with the upstream's secret.
Answer ask(const Network& network, const Upstream& upstream, Request request, std::string_view body = {});

}  // namespace sandboxctl::gateway
