#pragma once

#include "eval/agent/agent.h"

namespace sandboxctl::eval {

/// Gives the agent of an agent file. Throws UsageError, and not_found if it has no login.
std::unique_ptr<Agent> make_coding_agent(const AgentSettings& settings, const AgentChoice& choice);

}  // namespace sandboxctl::eval
