#pragma once

#include <vector>

#include <sandboxctl/sandbox.h>

namespace sandboxctl::lifecycle {

/// Searches as the agent's user, so it finds only what the agent can read, and no symlink leads it to the
/// host's files.
std::vector<Skill> find_skills(const Sandbox& box, const EventHandler& emit);

}  // namespace sandboxctl::lifecycle
