#pragma once

#include <memory>
#include <stop_token>

#include "lifecycle/gateway/plan.h"
#include "lifecycle/image/base_image.h"

namespace sandboxctl::lifecycle {

class Restorer;

/// A service of a group shares these with the others.
struct GroupMembership {
  /// The sandbox joins the network namespace of this container, if one is named.
  std::string network_of{};
  state::ServiceOptions options{};
  /// This limit is in bytes, and is for a back end that enforces one.
  std::optional<std::uint64_t> disk{};
  /// This becomes wire::Config::default_user.
  std::string default_user{};
};

/// A rollback or a resume gives a container to a sandbox that exists.
struct Continued {
  std::string instance{};
  state::Record record{};
  /// These are the ports that the sandbox had, with that of its server.
  std::vector<Port> ports{};
  std::uint64_t last_process_id = 0;
  /// This becomes Launch::resumed.
  std::string resumed{};
};

/// This request describes every kind of start: a user's, a pool's, a builder's, a fork's, a rollback's and a
/// service's.
struct StartRequest {
  std::shared_ptr<const Manager::Context> context;
  /// The spec is resolved.
  Spec spec;
  std::stop_token stop;
  BaseImage base{};
  /// With this, the mounts and shells are restored from a checkpoint, and not filled from the host.
  const Restorer* restorer = nullptr;
  bool waits_in_pool = false;
  std::vector<std::string> warnings{};
  /// There is a plan only under a policy.
  std::optional<GatewayPlan> gateway{};
  GroupMembership group{};
  /// These become Record::whole_copies.
  std::vector<std::string> whole_copies{};
  std::optional<Continued> continued{};
  /// A new sandbox gets a random instance unless it is given one.
  std::string instance{};
  /// This is called once the sandbox has its files, policy and settings, and before its init lines run.
  std::function<void()> on_configured{};

  /// Sets `gateway` if the spec has a policy, and checks the two against each other.
  void read_policy();
  [[nodiscard]] backend::Steps steps() const { return {spec.name, context->emit, stop}; }
  void step(const std::string& name, const std::function<void()>& work) const { steps().run(name, work); }
};

}  // namespace sandboxctl::lifecycle
