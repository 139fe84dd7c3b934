#pragma once

#include "lifecycle/group/group_file.h"
#include "lifecycle/pending_sandbox.h"

namespace sandboxctl::lifecycle {

/// Gives a sandbox and its sidecars their containers, for a start, a fork, a rollback or a resume. Destroying
/// the object before `finish` removes those that are new.
class GroupLaunch {
 public:
  /// There is a request for each service, or just one with no `group`. The containers are launched side by
  /// side, and the sidecars are set up.
  GroupLaunch(std::optional<Group> group, std::vector<StartRequest> requests);
  GroupLaunch(const GroupLaunch&) = delete;
  GroupLaunch& operator=(const GroupLaunch&) = delete;
  ~GroupLaunch() = default;

  /// The leader's `set_up` calls `connect`.
  PendingSandbox& leader() { return *members_.front(); }
  PendingSandbox& member(std::size_t index) { return *members_.at(index); }
  [[nodiscard]] std::size_t size() const { return members_.size(); }
  /// Links the services, and starts their commands.
  void connect();
  /// Sets the leader up, and hands the sandbox over.
  std::unique_ptr<Sandbox::State> finish();

  /// A first start adds these to `connect`: before the services' commands, after them, and after
  /// Group::at_start.
  std::function<void()> before_commands = [] {}, after_commands = [] {}, after_start = [] {};

 private:
  // A sidecar may have a volume of the leader's, so it is removed first.
  struct Members : std::vector<std::unique_ptr<PendingSandbox>> {
    Members() = default;
    Members(const Members&) = delete;
    Members& operator=(const Members&) = delete;
    ~Members() {
      while (!empty()) pop_back();
    }
  };

  void launch_member(std::size_t index, StartRequest request);
  void launch_all(std::vector<StartRequest> requests);
  void link();

  /// It has no services if the sandbox is no project's.
  Group group_;
  Members members_;
};

/// Starts the commands of the first services again, after their processes were ended in place.
void restart_commands(const Group& group, const std::vector<std::shared_ptr<client::Client>>& clients);

/// Runs each as the agent, and throws start_failed with its output if one fails.
void run_setup_commands(client::Client& client, const std::vector<project::SetupCommand>& commands,
                        const EventHandler& emit, const std::stop_token& stop);

}  // namespace sandboxctl::lifecycle
