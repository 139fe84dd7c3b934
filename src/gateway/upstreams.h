#pragma once

#include <list>

#include "gateway/exchange.h"
#include "gateway/gateway.h"

// These make the gateway's connections to servers, perhaps through the host's own proxy. They throw
// TransportError.
namespace sandboxctl::gateway {

/// With no `upstream`, this denies a site that resolves to any address that is not public. The stream has no
/// TLS. `network` must outlive the loop.
async::Task<std::unique_ptr<async::Stream>> connect_tcp(const net::Network& network, net::Site site,
                                                        const policy::Upstream* upstream);

struct UpstreamConnection;
class UpstreamPool;

/// This is one request to a server. Its connection goes back to the pool if it can carry another.
class UpstreamCall {
 public:
  UpstreamCall(UpstreamPool& pool, std::shared_ptr<UpstreamConnection> connection, bool is_used_again);
  UpstreamCall(const UpstreamCall&) = delete;
  UpstreamCall& operator=(const UpstreamCall&) = delete;
  ~UpstreamCall();

  /// Sends the head, and `start` as the first part of the body. With no `length`, more of any size may
  /// follow.
  async::Task<> begin(const policy::Request& request, std::optional<std::uint64_t> length,
                      std::string_view start);
  [[nodiscard]] Exchange& exchange() const { return *exchange_; }

  const bool is_reused;

 private:
  UpstreamPool& pool_;
  std::shared_ptr<UpstreamConnection> connection_;
  std::unique_ptr<Exchange> exchange_;
};

/// Keeps the connections of one client, so that what one client does to a connection never reaches another.
class UpstreamPool {
 public:
  UpstreamPool(const net::Network& network, std::size_t& held_bytes)
      : network_(network), held_bytes_(held_bytes) {}

  /// With `newest` as HTTP/2, a server without TLS is taken to speak it.
  async::Task<std::unique_ptr<UpstreamCall>> open(net::Site site, const policy::Upstream* upstream,
                                                  tls::Protocol newest);

 private:
  friend class UpstreamCall;
  std::shared_ptr<UpstreamConnection> take(const net::Site& site, const policy::Upstream* upstream,
                                           tls::Protocol newest);
  void keep(std::shared_ptr<UpstreamConnection> connection);
  async::Task<std::shared_ptr<UpstreamConnection>> dial(net::Site site, const policy::Upstream* upstream,
                                                        tls::Protocol newest);

  const net::Network& network_;
  std::size_t& held_bytes_;
  std::list<std::shared_ptr<UpstreamConnection>> kept_;
  /// Other requests wait for a connection that may turn out to have room for them.
  std::optional<net::Site> dialling_, without_http2_;
  async::Signal has_dialled_;
};

/// Gives the value of `header` that carries a secret.
std::string secret_header_value(const std::string& secret, const std::string& header);

/// Sends a request of the gateway's own, with any secret of the upstream's. It blocks, on a loop of its own.
policy::Answer ask(const net::Network& network, const policy::Upstream& upstream, policy::Request request,
                   std::string_view body = {}, const std::stop_token& stop = {});
/// Does the same with the request's own headers, and adds none.
policy::Answer send(const net::Network& network, const policy::Upstream& upstream,
                    const policy::Request& request, std::string_view body, const std::stop_token& stop);

}  // namespace sandboxctl::gateway
