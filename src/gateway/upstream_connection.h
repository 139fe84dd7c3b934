#pragma once

#include <memory>

#include "net/messages.h"
#include "net/network.h"
#include "policy/rules.h"

namespace sandboxctl::gateway {

/// This is a connection to a server, perhaps through the host's own proxy. Its calls throw TransportError.
class UpstreamConnection {
 public:
  /// With no `upstream`, it denies a site that resolves to any address that is not public. Any wait ends when
  /// the socket `client` is closed, if one is given.
  UpstreamConnection(const net::Network& network, net::Site site, const policy::Upstream* upstream,
                     int client = -1);
  UpstreamConnection(const UpstreamConnection&) = delete;
  UpstreamConnection& operator=(const UpstreamConnection&) = delete;
  ~UpstreamConnection() = default;

  /// Says whether the connection can be reused for a request to that site.
  [[nodiscard]] bool can_serve(const net::Site& site, const policy::Upstream* upstream) const;

  /// Sends the request's head, and `start` as the first part of its body. With no `length`, the body is
  /// chunked.
  void begin(policy::Request request, std::optional<std::uint64_t> length, std::string_view start);
  void send(std::string_view piece) { net::write_piece(*socket_, piece, is_chunked_); }
  void end();

  /// Skips interim (1xx) replies. Gives nothing if the server closes first.
  std::optional<net::Head> read_reply();
  std::string_view read_body() { return reader_.read_body(); }

 private:
  void open_tunnel(const net::OuterProxy& proxy);

  net::Site site_;
  const policy::Upstream* upstream_;
  /// This stays set only for plain HTTP through a proxy, since TLS uses a CONNECT tunnel.
  std::optional<net::OuterProxy> proxy_;
  std::unique_ptr<net::Socket> socket_;
  net::MessageReader reader_{[this](std::span<char> buffer) { return socket_->read(buffer); }};
  bool is_chunked_ = false, wants_only_head_ = false, has_sent_all_ = false, keeps_alive_ = false;
};

/// Gives the value of `header` that carries the credential's secret.
std::string secret_header_value(const policy::Credential& credential, const std::string& header);

struct Answer {
  int status = 0;
  std::string body{};
};

/// Sends a request of the gateway's own, with the upstream's secret.
Answer ask(const net::Network& network, const policy::Upstream& upstream, policy::Request request,
           std::string_view body = {});

}  // namespace sandboxctl::gateway
