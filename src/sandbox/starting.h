#pragma once

#include <functional>
#include <list>
#include <memory>
#include <stop_token>

#include "sandbox/gateway/plan.h"
#include "sandbox/origin.h"
#include "workspace/fill.h"

namespace sandboxctl::sandbox {

/// What a fork gets from its parent rather than from the host.
struct Heritage {
  /// As Record::fork_images.
  std::vector<std::string> images;
  Identity agent;
  /// Those of the image, which are to start empty.
  std::vector<std::string> volumes;
  std::function<void(client::Client&, const workspace::MountFolders&)> fill;
  /// With a seed of the fork's own.
  std::optional<GatewayPlan> gateway{};
};

/// What the containers of one task share.
struct Company {
  /// As in engine::ContainerRequest.
  std::string network_of{};
  /// Each has a name, and goes with the last container that has it.
  std::vector<engine::Volume> volumes{};
  /// As in engine::PodRequest.
  std::optional<std::uint64_t> disk{};
};

/// What one start is asked for.
struct Order {
  std::shared_ptr<const Manager::Host> host;
  /// Resolved.
  Spec spec;
  std::stop_token stop;
  Origin origin{};
  /// Only for a fork.
  const Heritage* heritage = nullptr;
  bool waits_in_pool = false;
  std::vector<std::string> warnings{};
  /// Only under a policy.
  std::optional<GatewayPlan> gateway{};
  Company company{};

  /// Sets `gateway` if the spec has a policy, and checks the one against the other.
  void read_policy();
  /// Times `work`, and names the step in its error. Calls that make something are never interrupted: we could
  /// not tell what they had made.
  void step(const std::string& name, const std::function<void()>& work) const;
};

[[noreturn]] void fail_as_name_in_use(const std::string& name);

/// A sandbox that is not yet its caller's. If it is dropped, all that it has is removed.
class Starting {
 public:
  Starting(Order asked, std::string own_instance, Claim claim);
  Starting(const Starting&) = delete;
  Starting& operator=(const Starting&) = delete;
  ~Starting();

  /// Begins to list the host's side of the tracked mounts.
  void begin_fills();
  /// For a server that answers: gives it the spec's files, settings and tools.
  std::unique_ptr<Sandbox::State> finish();
  /// Moves its claim to `ticket`, for another process to take.
  void leave_at(const std::filesystem::path& ticket);

  Order order;
  const std::string instance;
  const SandboxFolder folder;
  Record record;
  engine::Container container;
  std::shared_ptr<client::Client> client;
  wire::Health health;

 private:
  void fill();
  void send_settings();
  void check_workdir() const;
  void run_entrypoint() const;
  void set_up_tools() const;

  std::optional<Claim> claim_;
  std::list<workspace::HostFill> fills_;
};

}  // namespace sandboxctl::sandbox
