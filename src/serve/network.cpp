#include "serve/network.h"

#include "lifecycle/gateway/rule_changes.h"
#include "policy/rule_changes.h"
#include "serve/limits.h"
#include "spec/resolve.h"

namespace sandboxctl::serve {
namespace {

constexpr auto all_traffic = "0.0.0.0/0";

bool means_all(const std::string& entry) { return entry == all_traffic || entry == "::/0"; }

std::vector<policy::RuleChange> changes_for(const NetworkRules& rules) {
  auto changes = policy::changes_to_deny({"*"});
  const auto hosts = rules.denies_all ? rules.allowed : std::vector<std::string>{"*"};
  if (!hosts.empty())
    std::ranges::move(policy::changes_to_allow(hosts, {.methods = {"*"}}), std::back_inserter(changes));
  return changes;
}

}  // namespace

NetworkRules read_network_rules(Fields& request, Fields& network) {
  for (const auto* key : {"egressProxy", "rules", "maskRequestHost", "dnsServers", "httpsPorts"}) {
    if (network.has(key))
      fail(ErrorCode::unsupported, "this server cannot honour the network's " + in_quotes(key),
           "leave it out");
  }
  const auto denied = network.texts("denyOut");
  if (!std::ranges::all_of(denied, means_all))
    fail(ErrorCode::unsupported, "'denyOut' can only deny all traffic here",
         "deny 0.0.0.0/0, and name the hosts that are needed in 'allowOut'");
  const bool is_offline = !request.flag("allow_internet_access") && request.has("allow_internet_access");
  NetworkRules rules{is_offline || !denied.empty(), network.texts("allowOut")};
  if (rules.allowed.size() > limits::allowed_hosts)
    fail(ErrorCode::limit_exceeded, "'allowOut' has over " + std::to_string(limits::allowed_hosts) + " hosts",
         "use a wildcard");
  for (auto& entry : rules.allowed) {
    if (means_all(entry)) entry = "*";
    if (entry.ends_with("/32")) entry.resize(entry.size() - 3);
    if (contains(entry, "/"))
      fail(ErrorCode::unsupported, "'allowOut' cannot take the range " + in_quotes(entry),
           "name hosts, or single addresses");
  }
  changes_for({true, rules.allowed});
  return rules;
}

bool needs_gateway(const Spec& spec, const NetworkRules& rules) {
  if (rules.allowed.empty()) return spec::has_policy(spec);
  if (!spec::has_policy(spec) && (spec.network == "public" || spec.network == "open")) return true;
  fail(ErrorCode::permission_denied,
       "the server's spec decides what a sandbox may reach, and 'allowOut' cannot add to it",
       "leave it out, or ask the operator to allow the hosts");
}

void restrict_network(Spec& spec, const SandboxRecord& record) {
  if (spec::has_policy(spec) || (!record.has_gateway && !record.network.denies_all)) return;
  spec.allow_hosts.clear();
  spec.network = "none";
  if (record.has_gateway) spec.policy = Policy{};
}

void require_changeable(const Spec& spec, const SandboxRecord& record, const NetworkRules& rules) {
  needs_gateway(spec, rules);
  if (record.has_gateway && !spec::has_policy(spec)) return;
  const bool has_same_effect = rules.denies_all ? record.network == rules : !record.network.denies_all;
  if (has_same_effect || (record.has_gateway && rules.denies_all)) return;
  fail(ErrorCode::unsupported, "the network of this sandbox cannot change so while it runs",
       record.has_gateway ? "start another"
                          : "create it with 'allowOut', which may be 0.0.0.0/0, to change its rules later");
}

// A spec's own policy stays in force, and a client can only cut it off.
void apply_rules(const Settings& settings, const SandboxRecord& record) {
  if (!record.has_gateway || (spec::has_policy(settings.spec) && !record.network.denies_all)) return;
  lifecycle::change_rules(*settings.context, settings.context->find(record.name),
                          changes_for(record.network));
}

Json network_json(const SandboxRecord& record) {
  auto allowed = record.network.allowed;
  std::ranges::replace(allowed, std::string{"*"}, all_traffic);
  return {{"allowPublicTraffic", !record.has_private_ports},
          {"allowOut", allowed},
          {"denyOut", record.network.denies_all ? Json::array({all_traffic}) : Json::array()}};
}

}  // namespace sandboxctl::serve
