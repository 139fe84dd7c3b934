// These routes hold the sandbox still: a freeze while its connection is open, and a pause until it is ended.
#include "api/routes.h"

namespace sandboxctl::server {
namespace {

// The pause is the caller's until every process has stopped, so one that is killed before leaves none.
std::unique_ptr<Call> begin_pause(Services& services, Exchange& exchange) {
  services.limits.require_time_left();
  const auto hold = std::make_shared<std::shared_ptr<void>>();
  const auto on_frozen = [&services, &exchange, held = hold.get()] {
    services.runner.pause(*held);
    services.limits.pause();
    exchange.reply();
  };
  *hold =
      services.runner.freezer().hold({.on_frozen = on_frozen, .on_failure = [&exchange](const Error& error) {
                                        exchange.reply_error(error);
                                      }});
  return holding(hold, std::make_unique<Call>());
}

}  // namespace

void end_pause(Services& services) {
  services.runner.pause(nullptr);
  services.limits.resume();
}

std::vector<Endpoint> pause_routes(Services& services) {
  const auto hold = [&freezer = services.runner.freezer()](Request& request, Exchange& exchange) {
    require_upgrade(request, wire::freeze_protocol);
    return holding(
        freezer.hold({.on_frozen = [&exchange] { exchange.upgrade(wire::freeze_protocol); },
                      .on_failure = [&exchange](const Error& error) { exchange.reply_error(error); }}),
        std::make_unique<Call>());
  };
  const auto pause = [&services](Request&, Exchange& exchange) { return begin_pause(services, exchange); };
  const auto resume = [&services](Request&, Exchange& exchange) {
    end_pause(services);
    exchange.reply();
    return nullptr;
  };
  const auto renew = [&limits = services.limits](Request& request, Exchange& exchange) {
    limits.renew(wire::decode_time_left(request.body));
    exchange.reply();
    return nullptr;
  };
  return {{"GET", "/v1/freeze", hold},
          {"POST", "/v1/pause", pause},
          {"DELETE", "/v1/pause", resume},
          {"PUT", "/v1/ttl", renew}};
}

}  // namespace sandboxctl::server
