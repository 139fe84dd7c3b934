#include "backend/kubernetes/network_policies.h"

#include <algorithm>

namespace sandboxctl::backend::kubernetes {
namespace {

/// Every pod of ours has its own.
constexpr auto instance_label = "sandboxctl.instance";

bool holds(Fields& expression, const Labels& labels) {
  const auto label = labels.find(expression.text("key"));
  const auto relation = expression.text("operator");
  const bool exists = label != labels.end();
  if (relation == "Exists" || relation == "DoesNotExist") return exists == (relation == "Exists");
  const bool is_listed = exists && std::ranges::count(expression.texts("values"), label->second) > 0;
  return is_listed == (relation == "In");
}

bool selects(Fields selector, const Labels& labels) {
  auto expressions = selector.objects("matchExpressions");
  return std::ranges::includes(labels, selector.text_map("matchLabels")) &&
         std::ranges::all_of(expressions, [&](Fields& one) { return holds(one, labels); });
}

void make_policy(Api& api, const Pod& pod, const std::string& name, Json spec) {
  spec["podSelector"]["matchLabels"][instance_label] = pod.labels.at(instance_label);
  const auto made = api.create("networkpolicies", {{"apiVersion", "networking.k8s.io/v1"},
                                                   {"kind", "NetworkPolicy"},
                                                   {"metadata", part_of(pod, name)},
                                                   {"spec", spec}});
  if (!made) fail(ErrorCode::engine_error, "another NetworkPolicy has the name " + name, "try again");
}

Json egress_to(Json peer, std::uint16_t port) {
  Json rule;
  rule["to"].push_back(std::move(peer));
  if (port == 0) return rule;
  for (const auto* protocol : {"TCP", "UDP"})
    rule["ports"].push_back({{"protocol", protocol}, {"port", port}});
  return rule;
}

Json block_of(const std::string& range) {
  Json peer;
  peer["ipBlock"]["cidr"] = range;
  return peer;
}

}  // namespace

std::vector<NetworkRule> policies_for(Api& api, const Pod& pod) {
  std::vector<NetworkRule> rules;
  api.for_each("networkpolicies", std::string{"!"} + pod_label, [&](Fields policy) {
    auto spec = policy.object("spec");
    if (!selects(spec.object("podSelector"), pod.labels)) return;
    rules.push_back({.name = policy.object("metadata").text("name"),
                     .allows_traffic = !spec.objects("egress").empty() || !spec.objects("ingress").empty(),
                     .limits_egress = std::ranges::count(spec.texts("policyTypes"), "Egress") > 0});
  });
  return rules;
}

void make_denying_policy(Api& api, const Pod& pod, const std::vector<std::string>& directions) {
  make_policy(api, pod, pod.name, {{"policyTypes", directions}});
}

void make_group_policy(Api& api, const Pod& pod, const std::vector<Pod>& peers) {
  auto selectors = Json::array();
  for (const auto& peer : peers)
    selectors.emplace_back()["podSelector"]["matchLabels"][instance_label] = peer.labels.at(instance_label);
  Json spec;
  spec["policyTypes"].push_back("Ingress");
  spec["ingress"][0]["from"] = selectors;
  // A rule for egress would be the first of a pod on the open network, and so would deny all the rest.
  if (pod.labels.at("sandboxctl.network") != "open") {
    spec["policyTypes"].push_back("Egress");
    spec["egress"][0]["to"] = selectors;
  }
  make_policy(api, pod, pod.name + "-group", spec);
}

void make_public_policy(Api& api, const Pod& pod, const wire::NetworkRules& rules) {
  auto ipv4 = block_of("0.0.0.0/0");
  auto ipv6 = block_of("::/0");
  for (const auto* ranges : {&wire::private_ranges(), &rules.denied}) {
    for (const auto& range : *ranges)
      (range.is_ipv4() ? ipv4 : ipv6)["ipBlock"]["except"].push_back(range.text());
  }
  // A Service's address has become a pod's by the time that a policy sees the packet.
  Json any_pod;
  any_pod["namespaceSelector"] = Json::object();
  auto egress = Json::array({egress_to(ipv4, 0), egress_to(ipv6, 0), egress_to(any_pod, 53)});
  for (const auto& allowed : rules.allowed)
    egress.push_back(egress_to(block_of(allowed.range.text()), allowed.port));
  make_policy(api, pod, pod.name + "-public", {{"policyTypes", Json::array({"Egress"})}, {"egress", egress}});
}

}  // namespace sandboxctl::backend::kubernetes
