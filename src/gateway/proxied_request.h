#pragma once

#include "gateway/proxy.h"
#include "gateway/upstream_connection.h"

namespace sandboxctl::gateway {

/// Holds the state of one client's connection.
struct ClientSide {
  explicit ClientSide(std::unique_ptr<net::Socket> accepted) : socket(std::move(accepted)) {}

  std::unique_ptr<net::Socket> socket;
  net::MessageReader reader{[this](std::span<char> buffer) { return socket->read(buffer); }};
  /// This is the site that the client's CONNECT named.
  std::optional<net::Site> tunnel;
  /// This is the upstream connection of the client's last request, kept for reuse.
  std::unique_ptr<UpstreamConnection> connection;
};

/// Handles one request, from its head to the end of its reply. `run` and `refuse` say whether another request
/// can follow, and throw TransportError if the connection must be closed.
class ProxiedRequest final : policy::Inspection {
 public:
  ProxiedRequest(Gateway& gateway, ClientSide& client) : gateway_(gateway), client_(client) {}
  ProxiedRequest(const ProxiedRequest&) = delete;
  ProxiedRequest& operator=(const ProxiedRequest&) = delete;
  ~ProxiedRequest() override { gateway_.held_bytes -= held_bytes_; }

  /// Throws an Error to refuse the request.
  bool run(net::Head head);
  bool refuse(const Error& error);

 private:
  std::string_view read_some() override;
  std::string read_all(std::size_t maximum) override;
  std::string ask(const policy::Upstream& upstream, const policy::Request& request,
                  std::string_view body) override;

  policy::Request parse_request();
  void add_secret();
  bool connect();
  void send_request();
  net::Head fetch_reply();
  bool relay(net::Head reply);
  bool discard_body();

  Gateway& gateway_;
  ClientSide& client_;
  net::Head head_;
  /// This describes the request in the audit log.
  std::string subject_ = "a malformed request";
  policy::Permit permit_;
  std::uint64_t body_read_ = 0;
  std::size_t held_bytes_ = 0;
  bool awaits_continue_ = false, is_scrubbed_ = false, has_secret_ = false, is_allowed_ = false,
       has_replied_ = false;
};

}  // namespace sandboxctl::gateway
