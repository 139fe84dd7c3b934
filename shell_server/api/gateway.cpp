// What a policy asks of the server.
#include "api/routes.h"
#include "base/text.h"

namespace sandboxctl::server {
namespace {

class EventStreamCall final : public Call, private ProxyPort::EventStream {
 public:
  EventStreamCall(ProxyPort& port, Request& /*request*/, Exchange& exchange)
      : port_(port), exchange_(exchange) {}
  EventStreamCall(const EventStreamCall&) = delete;
  EventStreamCall& operator=(const EventStreamCall&) = delete;
  ~EventStreamCall() override { port_.detach(*this); }

  // The empty line tells the gateway that clients are now announced to it.
  void on_body(std::string_view bytes) override {
    for (const char letter : bytes) {
      if (letter != '\n') {
        if (line_.size() < max_line) line_ += letter;
      } else if (!std::exchange(is_attached_, true)) {
        send_event("\n");
        port_.attach(*this);
      } else {
        port_.answer_lookup(wire::decode_name_ports(std::exchange(line_, {})));
      }
    }
  }
  void on_drained() override { port_.catch_up(); }

 private:
  void send_event(std::string_view event) override { exchange_.send(event); }
  [[nodiscard]] bool is_congested() const override { return exchange_.is_congested(); }

  static constexpr std::size_t max_line = 256 * KiB;
  ProxyPort& port_;
  Exchange& exchange_;
  std::string line_;
  bool is_attached_ = false;
};

class JoinCall final : public Call {
 public:
  JoinCall(ProxyPort& port, Request& request, Exchange& exchange)
      : port_(port),
        exchange_(exchange),
        number_(parse_integer<std::uint64_t>(request.query["number"]).value_or(0)) {}

  void on_body(std::string_view bytes) override {
    if (!bytes.empty()) port_.join(number_, exchange_.take_socket());
  }

 private:
  ProxyPort& port_;
  Exchange& exchange_;
  std::uint64_t number_;
};

template <typename Upgraded>
auto upgrade_to(ProxyPort& port) {
  return [&port](Request& request, Exchange& exchange) {
    require_upgrade(request, wire::gateway_protocol);
    port.open();
    exchange.upgrade(wire::gateway_protocol);
    return std::make_unique<Upgraded>(port, request, exchange);
  };
}

}  // namespace

std::vector<Endpoint> gateway_routes(Services& services) {
  const auto apply_policy = [&services](Request& request, Exchange& exchange) {
    services.limits.require_handed_out();
    exchange.reply(wire::encode(services.runner.apply_policy(wire::decode_guest_policy(request.body))));
    return nullptr;
  };
  return {{"PUT", "/v1/guard", apply_policy},
          {"GET", "/v1/gateway/news", upgrade_to<EventStreamCall>(services.proxy_port)},
          {"GET", "/v1/gateway/client", upgrade_to<JoinCall>(services.proxy_port), {"number"}}};
}

}  // namespace sandboxctl::server
