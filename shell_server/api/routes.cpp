#include "api/routes.h"

#include <algorithm>

#include "base/names.h"
#include "base/text.h"
#include "envd/routes.h"
#include "wire/replies.h"

namespace sandboxctl::server {
namespace {

class HoldingCall final : public Call {
 public:
  HoldingCall(std::shared_ptr<void> held, std::unique_ptr<Call> call)
      : held_(std::move(held)), call_(std::move(call)) {}

  void on_body(std::string_view bytes) override { call_->on_body(bytes); }
  void on_body_end() override { call_->on_body_end(); }
  void on_drained() override { call_->on_drained(); }

 private:
  std::shared_ptr<void> held_;
  std::unique_ptr<Call> call_;
};

Endpoint counted_as_use(Endpoint route, TimeLimits& limits) {
  route.handle = [&limits, handle = std::move(route.handle)](Request& request, Exchange& exchange) {
    limits.require_handed_out();
    return holding(limits.busy(), handle(request, exchange));
  };
  return route;
}

}  // namespace

wire::Health health_of(Services& services) {
  auto health = services.runner.health();
  health.needs_lease = services.owner.needs_lease();
  health.has_expired = services.limits.has_expired();
  health.actions = services.actions;
  health.ttl_left = services.limits.ttl_left();
  health.last_process_id = services.processes.last_id();
  return health;
}

std::vector<Endpoint> all_routes(Services& services) {
  const auto reply_health = [&services](Request&, Exchange& exchange) {
    const auto health = health_of(services);
    if (health.ready) services.limits.begin();
    exchange.reply(wire::encode(health));
    return nullptr;
  };
  std::vector<Endpoint> routes{{"GET", "/v1/health", reply_health}};
  // These are no use of the sandbox, and some stay open while nothing happens.
  for (const auto group : {channel_routes, owner_routes, gateway_routes}) {
    std::ranges::move(group(services), std::back_inserter(routes));
  }
  for (const auto group :
       {command_routes, process_routes, file_routes, tree_routes, session_routes, pause_routes, group_routes,
        envd::process_routes, envd::file_routes, envd::watch_routes, envd::system_routes}) {
    for (auto& route : group(services)) routes.push_back(counted_as_use(std::move(route), services.limits));
  }
  return routes;
}

std::unique_ptr<Call> holding(std::shared_ptr<void> held, std::unique_ptr<Call> call) {
  return call ? std::make_unique<HoldingCall>(std::move(held), std::move(call)) : nullptr;
}

void require_upgrade(const Request& request, const std::string& protocol) {
  if (request.head.upgrade == protocol) return;
  fail(ErrorCode::unsupported, "this route only upgrades the connection", "send 'Upgrade: " + protocol + "'");
}

std::string query_text(const Request& request, const std::string& name) {
  const auto found = request.query.find(name);
  if (found == request.query.end()) return {};
  if (found->second.find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_argument, in_quotes(name) + " holds a NUL", "remove it");
  }
  return found->second;
}

std::string query_path(const Request& request) {
  auto path = query_text(request, "path");
  if (path.empty()) fail(ErrorCode::invalid_argument, "'path' is missing", "name a file or folder");
  return path;
}

std::optional<std::uint64_t> query_number(const Request& request, const std::string& name,
                                          std::uint64_t maximum) {
  if (!request.query.contains(name)) return std::nullopt;
  const auto number = parse_integer<std::uint64_t>(request.query.at(name));
  if (!number || *number > maximum) {
    fail(ErrorCode::invalid_argument,
         in_quotes(name) + " must be a whole number from 0 to " + std::to_string(maximum),
         "correct it, or leave it out");
  }
  return number;
}

bool query_flag(const Request& request, const std::string& name) {
  return request.query.contains(name) &&
         names<bool>("false", "true").parse(request.query.at(name), "a value of " + in_quotes(name));
}

}  // namespace sandboxctl::server
