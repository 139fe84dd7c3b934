#pragma once

#include <memory>
#include <stop_token>

#include "lifecycle/gateway/plan.h"
#include "lifecycle/image/base_image.h"

namespace sandboxctl::lifecycle {

class Checkpoint;

/// A service of a group shares these with the others.
struct GroupMembership {
  /// The sandbox joins the network namespace of this container, if one is named.
  std::string network_of{};
  /// Each volume has a name, and is removed with the last container that has it.
  std::vector<workspace::Volume> volumes{};
  /// This limit is in bytes, and is for a back end that enforces one.
  std::optional<std::uint64_t> disk{};
};

/// This request describes every kind of start: a user's, a pool's, a builder's, a fork's and a service's.
struct StartRequest {
  std::shared_ptr<const Manager::Context> context;
  /// The spec is resolved.
  Spec spec;
  std::stop_token stop;
  BaseImage base{};
  /// With a checkpoint, the mounts and shells are restored from it, and not filled from the host.
  const Checkpoint* checkpoint = nullptr;
  bool waits_in_pool = false;
  std::vector<std::string> warnings{};
  /// There is a plan only under a policy.
  std::optional<GatewayPlan> gateway{};
  GroupMembership group{};
  /// These become Record::whole_copies.
  std::vector<std::string> whole_copies{};

  /// Sets `gateway` if the spec has a policy, and checks the two against each other.
  void read_policy();
  [[nodiscard]] backend::Steps steps() const { return {spec.name, context->emit, stop}; }
  void step(const std::string& name, const std::function<void()>& work) const { steps().run(name, work); }
};

}  // namespace sandboxctl::lifecycle
