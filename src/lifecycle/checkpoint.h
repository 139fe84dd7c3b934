#pragma once

#include <map>

#include "lifecycle/start_request.h"
#include "workspace/fork_fill.h"

namespace sandboxctl::lifecycle {

/// A checkpoint holds a sandbox's root, mounts, volumes, settings and shell state, as they were at one
/// instant. Any number of sandboxes can start from it. It holds no memory, and no running process.
class Checkpoint {
 public:
  /// The sandbox is frozen while the checkpoint is taken.
  explicit Checkpoint(const Sandbox::State& box);

  /// Gives the untagged images that a start from this checkpoint needs, with the checkpoint's own first. The
  /// caller removes that first image if no sandbox is started from it.
  [[nodiscard]] const std::vector<std::string>& images() const { return record_.fork_images; }
  /// Gives the mount points of the volumes that `restore` fills.
  [[nodiscard]] std::vector<std::string> volumes() const;

  /// Under a policy, each request has placeholders of its own.
  [[nodiscard]] StartRequest start_request(const std::string& name, bool durable,
                                           const std::stop_token& stop) const;
  /// Fills a sandbox that was launched from `start_request`. `gateway` is that request's plan.
  void restore(client::Client& client, const workspace::MountFolders& folders,
               const std::optional<GatewayPlan>& gateway) const;

 private:
  void take_settings(client::Client& client);
  void take_sessions(client::Client& client);

  std::shared_ptr<const Manager::Context> context_;
  /// This is the sandbox's record, with the spec and the images that a start from here has.
  state::Record record_;
  std::optional<GatewayPlan> gateway_;
  std::map<std::size_t, workspace::ForkFill> mounts_;
  std::map<std::string, workspace::TreeCopy> volumes_;
  std::map<std::string, std::string> sessions_;
};

}  // namespace sandboxctl::lifecycle
