#pragma once

#include <optional>
#include <vector>

#include "api/background_process.h"
#include "api/exchange.h"
#include "api/held_output.h"
#include "egress/proxy_port.h"
#include "lifetime/group_watch.h"
#include "lifetime/owner_watch.h"
#include "run/runner.h"

// These routes make up the HTTP API, which docs/openapi.yaml describes.
namespace sandboxctl::server {

struct Services {
  EventLoop& loop;
  Runner& runner;
  OwnerWatch& owner;
  GroupWatch& group;
  TimeLimits& limits;
  ProxyPort& proxy_port;
  const wire::Config& config;
  OutputBudget budget{};
  BackgroundProcesses processes{runner, budget, config.last_process_id};
  /// Counts the callers' requests that can change the sandbox, for wire::Health::actions.
  std::uint64_t actions = 0;
};

/// `services` must outlive the routes.
std::vector<Endpoint> all_routes(Services& services);

std::vector<Endpoint> command_routes(Services& services);
std::vector<Endpoint> channel_routes(Services& services);
std::vector<Endpoint> process_routes(Services& services);
std::vector<Endpoint> file_routes(Services& services);
std::vector<Endpoint> tree_routes(Services& services);
std::vector<Endpoint> session_routes(Services& services);
std::vector<Endpoint> pause_routes(Services& services);
std::vector<Endpoint> owner_routes(Services& services);
std::vector<Endpoint> group_routes(Services& services);
std::vector<Endpoint> gateway_routes(Services& services);

wire::Health health_of(Services& services);
void end_pause(Services& services);

/// Wraps `call` so that `held` stays alive until the call ends. Gives null if `call` is null.
std::unique_ptr<Call> holding(std::shared_ptr<void> held, std::unique_ptr<Call> call);
void require_upgrade(const Request& request, const std::string& protocol);

// These four read a query parameter, and throw UsageError for a bad value.
std::string query_text(const Request& request, const std::string& name);
std::string query_path(const Request& request);
std::optional<std::uint64_t> query_number(const Request& request, const std::string& name,
                                          std::uint64_t maximum);
bool query_flag(const Request& request, const std::string& name);

}  // namespace sandboxctl::server
