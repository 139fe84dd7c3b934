#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/changes.h>

#include "sandbox/host.h"
#include "workspace/commits.h"
#include "workspace/overview.h"

namespace sandboxctl::sandbox {

/// What the agent has done in a sandbox's `cow` and `copy` mounts. Only one exists for a sandbox at a time,
/// across processes. A container that has ended runs again for as long as this lives.
class Work {
 public:
  Work(const Manager::Host& host, engine::Container container);
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work();

  Diff diff(const DiffOptions& options);
  Diff apply(const ApplyOptions& options);
  std::vector<FetchedRef> fetch();
  SavedWork save();
  /// Such as "3 unapplied changes". Empty if stopping would drop nothing.
  std::string describe_unsaved();

 private:
  client::Client& client();
  void revive();
  workspace::Overview find(const Selection& selection);
  std::vector<workspace::NewCommits> new_commits();

  const Manager::Host& host_;
  engine::Container container_;
  std::string name_;
  UniqueFd lock_;
  Record record_;
  std::vector<workspace::Tracked> tracked_;
  std::shared_ptr<client::Client> client_;
  bool was_revived_ = false;
};

/// Removes a sandbox, unless that would drop work and `options` do not allow it.
void stop(const Manager::Host& host, const engine::Container& container, const StopOptions& options);
/// As Work::describe_unsaved, for any sandbox.
std::string describe_unsaved(const Manager::Host& host, const engine::Container& container);

}  // namespace sandboxctl::sandbox
