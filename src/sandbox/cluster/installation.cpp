#include "sandbox/cluster/installation.h"

#include "base/deadline.h"
#include "client/routes.h"
#include "sandbox/prepared.h"

namespace sandboxctl::sandbox {
namespace {

// The builder goes without a reply, so only its successor's refusal shows that it has.
bool has_made_way(client::Client& client, const std::string& config, const std::stop_token& stop) try {
  client.call({.method = "POST", .target = "/v1/successor", .body = config, .stop = stop});
  return false;
} catch (const SandboxError&) {
  return false;
} catch (const UsageError& error) {
  if (error.code() != ErrorCode::conflict) throw;
  return true;
}

}  // namespace

void install_in_pod(const Starting& starting, const Installation& missing, const std::string& config) {
  const auto& order = starting.order;
  const auto& host = *order.host;
  {
    const auto builder = host.connect(starting.container, starting.record);
    const client::Lease lease{builder};
    install(*builder, missing, host.tell, order.stop);
  }
  client::Client client{order.spec.name, client::tunnel_route(host.engine, starting.container.id), ""};
  if (!poll_until(Deadline{order.spec.start_timeout},
                  [&] { return has_made_way(client, config, order.stop); }))
    fail(ErrorCode::start_failed, "the server did not come back after the installation", "try again");
}

}  // namespace sandboxctl::sandbox
