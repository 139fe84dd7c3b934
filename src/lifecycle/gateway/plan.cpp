#include "lifecycle/gateway/plan.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/error.h"
#include "policy/policy_file.h"
#include "policy/rule_changes.h"
#include "wire/json.h"

namespace sandboxctl::lifecycle {
namespace {

constexpr int gateway_format = 2;
constexpr auto gateway_plan_name = "gateway.json";

enum class GatewayLock : off_t { launch, service };

// Unlike flock(), this kind can be asked about without being taken.
struct flock region_of(GatewayLock lock) {
  struct flock region{};
  region.l_type = F_WRLCK;
  region.l_start = static_cast<off_t>(lock);
  region.l_len = 1;
  return region;
}

UniqueFd take_lock(const std::filesystem::path& file, GatewayLock lock, int command) {
  auto opened = open_file(file, O_RDWR | O_CREAT, 0600);
  auto region = region_of(lock);
  check(TEMP_FAILURE_RETRY(::fcntl(opened.get(), command, &region)), "become the sandbox's one gateway");
  return opened;
}

policy::UpstreamService service_for(const BridgeLink& bridge) {
  if (bridge.url.empty() || !bridge.token_file.has_filename())
    fail(ErrorCode::invalid_argument, "a bridge needs both its URL and a token's file",
         "give --bridge-url and --token-file");
  policy::UpstreamService service;
  service.name = "bridge";
  service.url = net::parse_url(bridge.url);
  service.credential = {
      .secret = std::make_shared<policy::Secret>(policy::SecretSource{.file = bridge.token_file}),
      .label = "service bridge",
      .variables = {bridge_token_variable}};
  service.rules = {{.name = "the bridge", .methods = {"GET", "POST", "DELETE"}, .paths = {"/v1/**"}}};
  return service;
}

}  // namespace

policy::Rules GatewayPlan::rules() const {
  auto rules = policy::read_rules(policy, providers, [this] { return remotes; });
  if (model_policy && !rules.inference) {
    rules.inference = policy::read_rules(*model_policy, {}, {}).inference;
    check_tcp_rules(rules);
  }
  if (!bridge) return rules;
  if (std::ranges::count(rules.services, "bridge", &policy::UpstreamService::name) > 0)
    fail(ErrorCode::invalid_argument, "the policy has a service 'bridge' of its own", "rename it");
  rules.services.push_back(service_for(*bridge));
  return rules;
}

std::string GatewayFolder::read_log() const {
  return read_whole_file(log().replace_extension("1.log")).value_or("") + read_whole_file(log()).value_or("");
}

bool GatewayFolder::has_plan() const { return exists(path_ / gateway_plan_name); }

void GatewayFolder::save(const GatewayPlan& plan) const {
  wire::Json json{{"format", gateway_format},
                  {"providers", plan.providers},
                  {"remotes", plan.remotes},
                  {"name", plan.name},
                  {"token", plan.token},
                  {"container_id", plan.container_id},
                  {"seed", plan.seed},
                  {"route", to_string(plan.route)},
                  {"audit_file", plan.audit_file},
                  {"changes", encode(plan.changes)}};
  if (plan.model_policy) {
    wire::put_bytes(json, "model_policy", plan.model_policy->text);
    wire::put_bytes(json, "model_policy_file", plan.model_policy->file.native());
  }
  wire::put_bytes(json, "policy", plan.policy.text);
  wire::put_bytes(json, "policy_file", plan.policy.file.native());
  if (plan.bridge) {
    json["bridge_url"] = plan.bridge->url;
    wire::put_bytes(json, "bridge_token_file", plan.bridge->token_file.native());
  }
  replace_file(path_ / gateway_plan_name, wire::dump(json));
}

GatewayPlan GatewayFolder::load() const {
  const auto text = read_whole_file(path_ / gateway_plan_name);
  if (!text)
    fail(ErrorCode::sandbox_not_found, "there is no such sandbox under a policy", "start one with --policy");
  const auto json = wire::parse_json(*text, ErrorCode::io_error);
  wire::Fields fields{json, ErrorCode::io_error};
  if (const auto format = fields.integer("format"); format < 1 || format > gateway_format) {
    fail(ErrorCode::unsupported, "the gateway's plan is of a newer format than this sandboxctl knows",
         "use the sandboxctl that started the sandbox, or a newer one");
  }
  const BridgeLink bridge{fields.text("bridge_url"), fields.bytes("bridge_token_file")};
  const Policy model_policy{fields.bytes("model_policy"), fields.bytes("model_policy_file")};
  return {.policy = Policy{fields.bytes("policy"), fields.bytes("policy_file")},
          .providers = fields.texts("providers"),
          .bridge = bridge.url.empty() ? std::nullopt : std::optional{bridge},
          .remotes = fields.texts("remotes"),
          .name = fields.text("name"),
          .container_id = fields.text("container_id"),
          .token = fields.text("token"),
          .route = parse_route(fields.text("route")),
          .seed = fields.text("seed"),
          .audit_file = fields.text("audit_file"),
          .model_policy = model_policy.text.empty() ? std::nullopt : std::optional{model_policy},
          .changes = policy::decode_changes(fields.text("changes", "[]"))};
}

UniqueFd GatewayFolder::lock_launch() const {
  return take_lock(lock_file(), GatewayLock::launch, F_OFD_SETLKW);
}

UniqueFd GatewayFolder::lock_service() const {
  return take_lock(lock_file(), GatewayLock::service, F_OFD_SETLK);
}

std::string GatewayFolder::state() const {
  const UniqueFd file{::open(lock_file().c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return "";
  auto region = region_of(GatewayLock::service);
  return ::fcntl(file.get(), F_OFD_GETLK, &region) == 0 && region.l_type != F_UNLCK ? "running" : "stopped";
}

}  // namespace sandboxctl::lifecycle
