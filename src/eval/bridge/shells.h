#pragma once

#include "eval/bridge/queue.h"

namespace sandboxctl::eval {

/// These shells let one caller explore the environments of the catalog's tasks. A shell has what a candidate
/// starts with, and the same quotas, but never the tests or the solution. The class is safe to use from
/// several threads.
class Shells {
 public:
  /// The shells' gateways write to `audit_file`.
  Shells(BridgeState& bridge, fs::path audit_file);

  /// Waits until the new shell is ready, and gives its id and the task's first instruction.
  std::pair<std::string, std::string> open(const std::string& task);
  /// These two throw not_found.
  Result run(const std::string& id, const std::string& command, std::string input, Duration timeout);
  void close(const std::string& id);
  /// Cancels the commands that run in the shells.
  void interrupt() { ending_.request_stop(); }

 private:
  struct Shell;

  std::shared_ptr<Shell> find(const std::string& id);
  void drop_finished();

  BridgeState& bridge_;
  const fs::path audit_file_;
  std::stop_source ending_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Shell>> shells_;
  std::size_t opening_ = 0;
  std::jthread reaper_;
};

}  // namespace sandboxctl::eval
