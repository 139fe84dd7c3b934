#include "backend/kubernetes/isolation.h"

#include <algorithm>

#include "backend/kubernetes/network_policies.h"
#include "backend/network_rules.h"
#include "base/deadline.h"
#include "base/error.h"
#include "base/text.h"
#include "wire/config.h"

namespace sandboxctl::backend::kubernetes {
namespace {

using Addresses = std::vector<std::string>;

// Tries connections from inside a pod. An address is ADDRESS/PORT.
struct Probe {
  KubernetesBackend& backend;
  const std::string& id;
  std::chrono::milliseconds timeout;
  const std::stop_token& stop;

  /// With none to try, it tries the API server and the name servers.
  [[nodiscard]] Addresses answering(Addresses among = {}) const {
    among.insert(among.begin(), {wire::server_path, "reach"});
    const auto outcome = backend.exec(id, {.argv = among, .timeout = timeout, .stop = stop});
    if (outcome.exit_code != 0)
      fail(ErrorCode::start_failed, "the check of the network failed: " + printable(outcome.output),
           "try again");
    const auto lines = split(outcome.output, '\n');
    return {lines.begin(), lines.end() - 1};
  }

  // Silence proves something only of an address that answered before.
  [[nodiscard]] bool fall_silent(const Addresses& before) const {
    return poll_until(Deadline{timeout / 3}, [&] { return answering(before).empty(); });
  }
};

constexpr auto cannot_check =
    "that cannot be checked, since it reaches neither the API server nor a name server";
constexpr auto not_enforced = "the cluster does not enforce its NetworkPolicy";

[[noreturn]] void fail_to_isolate(const std::string& why, const std::string& hint) {
  fail(ErrorCode::start_failed, "the sandbox is to have no network, but " + why, hint);
}

}  // namespace

void isolate(KubernetesBackend& backend, const std::string& id, std::chrono::milliseconds timeout,
             const std::stop_token& stop) {
  const Probe probe{backend, id, timeout, stop};
  const auto pod = backend.require_pod(id);
  const auto rules = policies_for(backend.api(), pod);
  // Policies only add to each other.
  if (const auto open = std::ranges::find(rules, true, &NetworkRule::allows_traffic); open != rules.end()) {
    fail_to_isolate(
        "the NetworkPolicy " + in_quotes(printable(open->name)) + " allows it some",
        "use another namespace, or have that policy leave out pods with the label sandboxctl.network=none");
  }
  const auto before = probe.answering();
  if (before.empty() && std::ranges::none_of(rules, &NetworkRule::limits_egress))
    fail_to_isolate(cannot_check,
                    "let pods reach one of them, or give the namespace a policy that denies all egress");
  make_denying_policy(backend.api(), pod, {"Ingress", "Egress"});
  if (before.empty() || probe.fall_silent(before)) return;
  fail_to_isolate(not_enforced, "install a network plugin that does, such as Calico or Cilium");
}

// All is denied first, since the API server, by which that is checked, may itself have a public address.
void restrict_to_public(KubernetesBackend& backend, const std::string& id, wire::NetworkRules rules,
                        std::chrono::milliseconds timeout, const std::stop_token& stop) {
  const Probe probe{backend, id, timeout, stop};
  const auto pod = backend.require_pod(id);
  const auto existing = policies_for(backend.api(), pod);
  // Ours could not narrow such a policy, and must not widen it.
  if (const auto other = std::ranges::find(existing, true, &NetworkRule::limits_egress);
      other != existing.end())
    fail_to_restrict("the NetworkPolicy " + in_quotes(printable(other->name)) +
                     " already decides what it reaches");
  const auto before = probe.answering();
  if (before.empty()) fail_to_restrict(cannot_check);
  make_denying_policy(backend.api(), pod, {"Egress"});
  if (!probe.fall_silent(before)) fail_to_restrict(not_enforced);

  Addresses name_servers;
  for (const auto& target : before) {
    const auto range = parse_range(target.substr(0, target.find('/')));
    if (!range || !target.ends_with("/53")) continue;
    name_servers.push_back(target);
    rules.allowed.push_back({*range, 53});
  }
  make_public_policy(backend.api(), pod, rules);
  if (name_servers.empty() ||
      poll_until(Deadline{timeout / 3}, [&] { return !probe.answering(name_servers).empty(); }))
    return;
  fail_to_restrict("under its NetworkPolicy no name server answers");
}

}  // namespace sandboxctl::backend::kubernetes
