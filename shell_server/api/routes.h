#pragma once

#include <optional>
#include <vector>

#include "api/exchange.h"
#include "api/held_output.h"
#include "egress/proxy_port.h"
#include "lifetime/owner_watch.h"
#include "run/runner.h"

// The HTTP API, as docs/openapi.yaml describes it.
namespace sandboxctl::server {

struct Services {
  EventLoop& loop;
  Runner& runner;
  OwnerWatch& owner;
  TimeLimits& limits;
  ProxyPort& proxy_port;
  bool is_builder = false;
  OutputBudget budget{};
};

/// `services` must outlive the routes.
std::vector<Route> all_routes(Services& services);

std::vector<Route> command_routes(Services& services);
std::vector<Route> channel_routes(Services& services);
std::vector<Route> process_routes(Services& services);
std::vector<Route> file_routes(Services& services);
std::vector<Route> tree_routes(Services& services);
std::vector<Route> session_routes(Services& services);
std::vector<Route> owner_routes(Services& services);
std::vector<Route> gateway_routes(Services& services);

wire::Health health_of(Services& services);

/// Gives a call that acts as `call` does, and keeps `held` until it ends. Null stays null.
std::unique_ptr<Call> holding(std::shared_ptr<void> held, std::unique_ptr<Call> call);
void require_upgrade(const Request& request, const std::string& protocol);

// Readers of the query. Each throws UsageError for a bad value.
std::string query_text(const Request& request, const std::string& name);
std::string query_path(const Request& request);
std::optional<std::uint64_t> query_number(const Request& request, const std::string& name,
                                          std::uint64_t most);
bool query_flag(const Request& request, const std::string& name);

}  // namespace sandboxctl::server
