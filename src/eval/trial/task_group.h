#pragma once

#include "base/alarm.h"
#include "eval/task/files.h"
#include "eval/trial/container_calls.h"
#include "eval/trial/egress.h"
#include "group/checkpoint.h"
#include "group/images.h"

namespace sandboxctl::eval {

/// A trial or a bridge's shell gives this to its groups, and it must outlive them.
struct TrialContext {
  std::shared_ptr<const Manager::Context> context;
  const EvalTerms& terms;
  TrialPolicy& policy;
  group::Images& images;
  /// This is the folder of the task.
  fs::path task{};
  fs::path audit_file{};
  Labels labels{};
  double timeout_multiplier = 1;
  std::stop_token stop{};
  /// This is called with the limit when a group has written too much, and must request a stop on `stop`.
  std::function<void(std::uint64_t)> on_disk_excess{};
  /// This becomes Allowance::on_full_disk.
  std::function<void()> on_full_disk = [] {};

  [[nodiscard]] Duration scaled(Duration timeout) const;
  /// Gives the quota for one kind of output.
  [[nodiscard]] Allowance allowance() const { return {terms.quotas.output, limits::files, on_full_disk}; }
  /// Packs one of the task's folders for a container.
  [[nodiscard]] Bundle bundle(const fs::path& folder) const;
};

/// This group runs a task's environment, with Harbor's folders, the quotas and the gateway.
class TaskGroup : public group::Group {
 public:
  struct Options {
    /// The task's phases will ask for these modes, as well as the environment's.
    std::vector<NetworkMode> network_modes{};
    /// This file counts the group's requests to the model.
    fs::path request_count{};
    /// This replaces the environment's image for `main`.
    std::optional<backend::Image> snapshot{};
    /// If this is set, only `main` is started, with that group's volumes and the address of its `main`.
    TaskGroup* beside = nullptr;
    bool runs_entrypoint = true;
    /// This is called if the start fails, while the containers are still there.
    std::function<void(TaskGroup&)> on_failure{};
    /// These bring the agent's runtime into `main`.
    std::vector<Mount> mounts{};
    /// The gateway serves this model, if the policy has none.
    std::optional<policy::Inference> login{};
    gateway::ModelObserver* model_observer = nullptr;
    /// If this is set, callers outside act in `main`: by default as this user, and with the service's
    /// variables.
    std::optional<std::string> outside_user{};
    /// The services start with these files.
    const group::Checkpoint* checkpoint = nullptr;
  };

  /// Returns when all services are ready. Throws Failure if they are not ready in time.
  TaskGroup(const TrialContext& trial, const TaskEnvironment& environment, Options options);

  /// Given no mode, it uses the environment's. Connections that were opened under another mode are closed.
  void set_network_mode(const std::optional<NetworkMode>& network_mode);

 private:
  void start(const std::stop_token& stop);
  group::ServiceStart start_of(const project::Service& service, const lifecycle::GroupService& planned);
  Spec spec_for(const project::Service& service, bool is_online);
  backend::Image image_for(const project::Service& service, const std::stop_token& stop);
  void leave_out_what_exists(lifecycle::PlannedService& plan) const;
  void open_gateway(const NetworkMode& network_mode, const fs::path& request_count);

  const TrialContext& trial_;
  const TaskEnvironment& environment_;
  Options options_;
  /// The gateway belongs to this group, which is either this one or the one that it is beside.
  TaskGroup& network_owner_;
  /// With this, all traffic passes the gateway. Without it, only that to Options::login does.
  bool has_gateway_;
  /// `egress_` was opened with these two.
  NetworkMode network_mode_;
  fs::path request_count_;
  std::optional<Egress> egress_;
};

}  // namespace sandboxctl::eval
