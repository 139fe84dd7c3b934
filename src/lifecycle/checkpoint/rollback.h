#pragma once

#include "lifecycle/context.h"

// A rollback first writes down what it is about to do. If it is killed, its watchdog or any earlier call that
// concerns the sandbox does that again from the start, so no call ever sees a state in between.
namespace sandboxctl::lifecycle {

/// This implements Sandbox::rollback.
RollbackResult roll_back(const Sandbox::State& box, const std::string& label);

/// Finishes a rollback that was killed, if there is one. The caller holds the lock of the folder.
void finish_rollback(const Manager::Context& context, const state::SandboxFolder& folder);
/// Waits until no rollback is under way, or finishes one that was killed. A failure of that is a warning.
/// Gives false if there was none.
bool await_rollback(const Manager::Context& context, const state::SandboxFolder& folder);
/// Makes `client` do that before each call.
void await_rollbacks(const std::shared_ptr<const Manager::Context>& context,
                     const backend::Container& container, client::Client& client);

}  // namespace sandboxctl::lifecycle
