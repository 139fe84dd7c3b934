#pragma once

#include "eval/bridge/queue.h"

namespace sandboxctl::eval {

/// One caller's looks at the environments of the catalog's tasks. A shell has what a candidate starts with,
/// and the same quotas; it never has the tests or the solution. Safe to use from several threads.
class Shells {
 public:
  /// Their gateways write to `audit_file`.
  Shells(Commons& commons, fs::path audit_file);

  /// Gives its id and the task's first instruction, once it is ready.
  std::pair<std::string, std::string> open(const std::string& task);
  /// These two throw not_found.
  Result run(const std::string& id, const std::string& command, std::string input, Duration timeout);
  void close(const std::string& id);
  /// Ends what runs in them.
  void interrupt() { ending_.request_stop(); }

 private:
  struct Shell;

  std::shared_ptr<Shell> find(const std::string& id);
  void drop_finished();

  Commons& commons_;
  const fs::path audit_file_;
  std::stop_source ending_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Shell>> shells_;
  std::size_t opening_ = 0;
  std::jthread reaper_;
};

}  // namespace sandboxctl::eval
