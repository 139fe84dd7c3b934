#pragma once

#include "lifecycle/context.h"

// These functions implement Sandbox::pause, resume and extend.
namespace sandboxctl::lifecycle {

void pause(const Sandbox::State& box);
void resume(const std::shared_ptr<const Manager::Context>& context, const backend::Container& found);
void extend(const Sandbox::State& box, std::chrono::milliseconds more);

/// Gives `paused` or `expired` for a running container whose server says so, and otherwise nothing.
std::optional<std::string> state_told_by_server(const Manager::Context& context,
                                                const backend::Container& container);

}  // namespace sandboxctl::lifecycle
