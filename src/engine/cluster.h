#pragma once

#include <sandboxctl/event.h>

#include "engine/engine.h"

namespace sandboxctl::engine {

/// A rule of the cluster's own that covers a container.
struct NetworkRule {
  std::string name{};
  bool allows_traffic = false;
  bool limits_egress = false;
};

/// What a cluster has that one machine's engine does not. In turn it keeps no images and sees no host's
/// files, and a container that has ended has lost its own.
class Cluster {
 public:
  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  virtual ~Cluster() = default;

  /// Waits until a new container can take its first upload, which starts it. Throws the cluster's reason.
  virtual void await_node(const std::string& id, std::chrono::milliseconds timeout, const EventHandler& tell,
                          const std::stop_token& stop) = 0;
  /// Why a container no longer answers, which the cluster may learn only a moment later. Empty if it runs.
  virtual std::string explain_silence(const std::string& id) = 0;

  /// Those that it did not make itself.
  virtual std::vector<NetworkRule> network_rules(const std::string& id) = 0;
  /// Asks for that. A cluster takes the request even if nothing in it will comply.
  virtual void deny_all_traffic(const std::string& id) = 0;

  /// Each is a verb and a resource.
  virtual std::vector<std::string> missing_permissions() = 0;
  /// Removes the containers that were to go when they ended, and what was made for those that never came to
  /// be. Gives their names.
  virtual std::vector<std::string> collect_garbage(bool dry_run) = 0;
};

}  // namespace sandboxctl::engine
