#include "sandbox/cluster/isolation.h"

#include <algorithm>

#include "base/deadline.h"
#include "base/text.h"
#include "engine/cluster.h"
#include "wire/config.h"

namespace sandboxctl::sandbox {
namespace {

using Addresses = std::vector<std::string>;

[[noreturn]] void fail_to_isolate(const std::string& why, const std::string& hint) {
  fail(ErrorCode::start_failed, "the sandbox is to have no network, but " + why, hint);
}

}  // namespace

// Silence proves something only of an address that answered before.
void isolate(engine::Engine& engine, const std::string& id, std::chrono::milliseconds timeout,
             const std::stop_token& stop) {
  const auto answering = [&](Addresses among) {
    among.insert(among.begin(), {wire::server_path, "reach"});
    const auto outcome = engine.exec(id, {.argv = among, .timeout = timeout, .stop = stop});
    if (outcome.exit_code != 0)
      fail_to_isolate("the check failed: " + printable(outcome.output), "try again");
    const auto lines = split(outcome.output, '\n');
    return Addresses(lines.begin(), lines.end() - 1);
  };
  auto& cluster = *engine.cluster();
  const auto rules = cluster.network_rules(id);
  // Policies only add to each other.
  if (const auto open = std::ranges::find(rules, true, &engine::NetworkRule::allows_traffic);
      open != rules.end()) {
    fail_to_isolate(
        "the NetworkPolicy " + in_quotes(printable(open->name)) + " allows it some",
        "use another namespace, or have that policy leave out pods with the label sandboxctl.network=none");
  }
  const auto before = answering({});
  if (before.empty() && std::ranges::none_of(rules, &engine::NetworkRule::limits_egress)) {
    fail_to_isolate("that cannot be checked, since it reaches neither the API server nor a name server",
                    "let pods reach one of them, or give the namespace a policy that denies all egress");
  }
  cluster.deny_all_traffic(id);
  if (before.empty() || poll_until(Deadline{timeout / 6}, [&] { return answering(before).empty(); })) return;
  fail_to_isolate("the cluster does not enforce its NetworkPolicy",
                  "install a network plugin that does, such as Calico or Cilium");
}

}  // namespace sandboxctl::sandbox
