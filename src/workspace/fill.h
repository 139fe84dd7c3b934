#pragma once

#include <future>
#include <string>
#include <thread>
#include <vector>

#include "workspace/baseline.h"
#include "workspace/start/git_folders.h"
#include "workspace/start/index_file.h"
#include "workspace/tracked.h"

// This file gives a new sandbox's tracked mounts their content and their baseline.
namespace sandboxctl::workspace {

class MountFilter;

/// Fills a mount from the host. Construct it early in the start, since it reads the folder while the engine
/// works. Its threads write to the state folder, so destroy it before that folder is removed.
class HostFill {
 public:
  explicit HostFill(Tracked tracked);

  /// Completes the fill. Gives a line for each kind of file that was withheld from the agent.
  std::vector<std::string> finish(client::Client& client, const std::stop_token& stop);

  /// Call this after finish(), to get the warnings and notes.
  [[nodiscard]] const GitFolders& git_folders() const { return git_folders_; }

 private:
  void prepare(const std::stop_token& abandoned);
  void list_overlay(const std::vector<StartRepository>& repositories, const std::stop_token& abandoned);
  void hide(client::Client& client) const;
  void upload(client::Client& client, const std::stop_token& stop);
  void take_findings(const MountFilter& filter, const std::vector<StartRepository>& repositories);

  Tracked tracked_;
  Baseline baseline_;
  Indexes indexes_;
  Listing listing_;
  std::vector<std::string> left_out_, tracked_but_hidden_;
  GitFolders git_folders_;
  std::promise<GitFolders> built_;
  std::future<GitFolders> folders_built_ = built_.get_future();
  /// A stop request here ends the scans that may be cut short.
  std::stop_source enough_;
  std::future<void> prepared_;
  std::jthread preparer_;
};

}  // namespace sandboxctl::workspace
