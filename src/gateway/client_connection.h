#pragma once

#include "gateway/http2.h"
#include "gateway/proxied_request.h"

namespace sandboxctl::gateway {

/// Finds out what one client speaks, and hands on its requests or its bytes.
class ClientConnection {
 public:
  ClientConnection(Gateway& gateway, async::Stream& stream) : context_{gateway}, stream_(stream) {}

  /// A client that has no `destination` takes the gateway for a proxy. Throws TransportError.
  async::Task<> serve(std::optional<net::Site> destination);
  /// Gives nothing while a request or a tunnel is open.
  [[nodiscard]] std::optional<Clock::time_point> idle_since() const;

 private:
  enum class Next { http1, http2, nothing };

  async::Task<Next> enter_tunnel(net::Site site);
  async::Task<bool> await_http(const net::Site& site);
  async::Task<Next> serve_http1_request();
  async::Task<> serve_http2();
  async::Task<> accept_streams(Http2Session& session, async::TaskGroup& streams);
  async::Task<> serve_stream(std::unique_ptr<Http2Exchange> exchange);

  RequestContext context_;
  async::Stream& stream_;
  std::size_t open_streams_ = 0;
  Clock::time_point last_use_ = Clock::now();
};

}  // namespace sandboxctl::gateway
