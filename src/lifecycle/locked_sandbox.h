#pragma once

#include "lifecycle/work/access.h"

namespace sandboxctl::lifecycle {

/// Holds the lock of a running sandbox's folder, and a connection to its server that never waits for that
/// lock.
class LockedSandbox {
 public:
  /// Throws sandbox_dead unless it runs.
  LockedSandbox(const Manager::Context& its_context, const backend::Container& found);

  [[nodiscard]] client::Client& client() { return own_client_ ? *own_client_ : work.client(); }
  [[nodiscard]] const std::string& name() const { return work.name(); }

  const Manager::Context& context;
  const state::SandboxFolder folder;
  WorkAccess work;

 private:
  /// These two are needed only if the sandbox has no mount for `work` to reach.
  UniqueFd own_lock_;
  std::shared_ptr<client::Client> own_client_;

 public:
  backend::Container container;
  state::Record record;
  wire::Health health;
};

/// Takes the lock of a sandbox's folder, and finishes any rollback that was killed.
UniqueFd lock_sandbox(const Manager::Context& context, const backend::Container& container);

[[noreturn]] void fail_as_ended(const std::string& name, std::string_view state);

}  // namespace sandboxctl::lifecycle
