#include "engine/kubernetes/network_policies.h"

#include <algorithm>

namespace sandboxctl::engine::kubernetes {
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

void make_deny_all_policy(Api& api, const Pod& pod) {
  const Json selector{{"matchLabels", {{instance_label, pod.labels.at(instance_label)}}}};
  const auto made = api.create(
      "networkpolicies", {{"apiVersion", "networking.k8s.io/v1"},
                          {"kind", "NetworkPolicy"},
                          {"metadata", part_of(pod, pod.name)},
                          {"spec", {{"podSelector", selector}, {"policyTypes", {"Ingress", "Egress"}}}}});
  if (!made) fail(ErrorCode::engine_error, "another NetworkPolicy has the name " + pod.name, "try again");
}

}  // namespace sandboxctl::engine::kubernetes
