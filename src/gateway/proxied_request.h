#pragma once

#include "gateway/refusal.h"
#include "gateway/upstreams.h"
#include "policy/scrubber.h"
#include "policy/usage.h"

namespace sandboxctl::gateway {

/// The requests of one client's connection share this.
struct RequestContext {
  Gateway& gateway;
  UpstreamPool upstreams{gateway.network, gateway.held_bytes};
  /// This is the site that the client has dialled, or that its CONNECT has named.
  std::optional<net::Site> tunnel{};
};

/// Handles one request, from its head to the end of its reply. Its tasks throw TransportError if the exchange
/// must be broken off.
class ProxiedRequest {
 public:
  ProxiedRequest(RequestContext& context, Exchange& client);
  ProxiedRequest(const ProxiedRequest&) = delete;
  ProxiedRequest& operator=(const ProxiedRequest&) = delete;
  ~ProxiedRequest();

  async::Task<> run(net::Head head);
  /// Logs the error, and tells the client.
  async::Task<> refuse(const Error& error);

 private:
  policy::Request parse_request();
  async::Task<> forward();
  async::Task<std::string_view> read_request_body();
  async::Task<> discard_request_body();
  async::Task<> inspect_body();
  async::Task<> add_secret();
  void show_to_observer();
  async::Task<> call_server();
  async::Task<> send_rest_of_body();
  async::Task<> fetch_reply();
  async::Task<> await_reply();
  async::Task<> relay_reply();
  void count_usage(bool is_event_stream);
  async::Task<> relay_body();
  async::Task<> relay_websocket();
  async::Task<> scrub_websocket(async::Stream& server, async::Stream& client);
  async::Task<> send_own(OwnReply reply);
  void scrub(net::Headers& headers) const;

  RequestContext& context_;
  Gateway& gateway_;
  Exchange& client_;
  StreamMonitor monitor_{gateway_};
  Share open_request_{gateway_.open_requests, 1}, held_{gateway_.held_bytes};
  net::Head head_;
  /// This describes the request in the audit log.
  std::string subject_ = "a malformed request";
  policy::Permit permit_;
  std::unique_ptr<UpstreamCall> call_;
  std::optional<net::Head> reply_;
  /// There is a scrubber only if the server gets secrets.
  std::optional<policy::Scrubber> scrubber_;
  std::unique_ptr<ModelCall> model_call_;
  std::optional<policy::UsageCounter> usage_;
  std::optional<policy::UsageEventFilter> usage_filter_;
  std::string sent_secret_;
  std::uint64_t body_read_ = 0;
  bool awaits_continue_ = false, is_allowed_ = false, has_replied_ = false, waits_for_client_ = false;
};

}  // namespace sandboxctl::gateway
