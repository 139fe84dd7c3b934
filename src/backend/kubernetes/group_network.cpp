#include <future>
#include <set>

#include "backend/kubernetes/kubernetes_backend.h"
#include "backend/kubernetes/network_policies.h"
#include "base/text.h"
#include "wire/config.h"

namespace sandboxctl::backend::kubernetes {

// A policy takes a moment to hold, so each pod then waits until it has met its peers.
LinkAddresses KubernetesBackend::link_containers(const std::vector<std::string>& ids, const Links& links,
                                                 const EventHandler& /*emit*/, const std::stop_token& stop) {
  std::vector<Pod> pods(ids.size());
  std::ranges::transform(ids, pods.begin(), [this](const std::string& id) { return require_pod(id); });
  LinkAddresses addresses(links.size());
  std::vector<std::set<unsigned>> peers(ids.size());
  for (std::size_t network = 0; network < links.size(); ++network) {
    for (const auto member : links[network]) {
      addresses[network].push_back(pods[member].address);
      peers[member].insert(links[network].begin(), links[network].end());
      peers[member].erase(member);
    }
  }
  std::vector<std::future<ExecOutcome>> meetings;
  for (std::size_t member = 0; member < ids.size(); ++member) {
    if (peers[member].empty()) continue;
    std::vector<Pod> others;
    ExecRequest meet{.argv = {wire::server_path, "meet"}, .timeout = std::chrono::minutes{1}, .stop = stop};
    for (const auto peer : peers[member]) meet.argv.push_back(others.emplace_back(pods[peer]).address);
    make_group_policy(api_, pods[member], others);
    meetings.push_back(std::async(std::launch::async, &KubernetesBackend::exec, this, ids[member], meet));
  }
  for (auto& meeting : meetings) {
    if (const auto outcome = meeting.get(); outcome.exit_code != 0)
      fail(ErrorCode::start_failed, "cannot link the services: " + printable(trim(outcome.output)),
           "check that no policy of the cluster keeps pods of this namespace apart");
  }
  return addresses;
}

}  // namespace sandboxctl::backend::kubernetes
