// How an owner takes a sandbox from a pool or a builder, and shows that it is alive where the two share no
// file.
#include "api/routes.h"
#include "lifetime/claim_note.h"
#include "system/housekeeping.h"

namespace sandboxctl::server {

std::vector<Endpoint> owner_routes(Services& services) {
  const auto hold = [&owner = services.owner](Request& request, Exchange& exchange) {
    require_upgrade(request, wire::lease_protocol);
    exchange.upgrade(wire::lease_protocol);
    return holding(owner.lease(), std::make_unique<Call>());
  };
  const auto detach = [&owner = services.owner](Request&, Exchange& exchange) {
    owner.detach();
    exchange.reply();
    return nullptr;
  };
  const auto claim = [&services](Request& request, Exchange& exchange) {
    const auto lifetime = wire::decode_lifetime(request.body);
    services.limits.start_clocks(lifetime);
    services.owner.follow(lifetime);
    if (lifetime.keeps_sessions) services.runner.keep_sessions();
    note_claim(lifetime);
    exchange.reply(wire::encode(health_of(services)));
    return nullptr;
  };
  const auto succeed = [&services](Request& request, Exchange&) -> std::nullptr_t {
    if (!services.config.is_builder)
      fail(ErrorCode::conflict, "this server is no builder", "start another sandbox");
    restart_with(wire::decode_config(request.body));
  };
  return {{"POST", "/v1/claim", claim},
          {"POST", "/v1/successor", succeed},
          {"GET", "/v1/lease", hold},
          {"DELETE", "/v1/lease", detach}};
}

}  // namespace sandboxctl::server
