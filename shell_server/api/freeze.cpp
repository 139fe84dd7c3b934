// A connection that holds the sandbox still for as long as it is open.
#include "api/routes.h"

namespace sandboxctl::server {

std::vector<Endpoint> freeze_routes(Services& services) {
  const auto hold = [&freezer = services.runner.freezer()](Request& request, Exchange& exchange) {
    require_upgrade(request, wire::freeze_protocol);
    return holding(
        freezer.hold({.on_frozen = [&exchange] { exchange.upgrade(wire::freeze_protocol); },
                      .on_failure = [&exchange](const Error& error) { exchange.reply_error(error); }}),
        std::make_unique<Call>());
  };
  return {{"GET", "/v1/freeze", hold}};
}

}  // namespace sandboxctl::server
