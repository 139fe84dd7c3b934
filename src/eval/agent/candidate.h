#pragma once

#include "eval/agent/agent.h"

namespace sandboxctl::eval {

/// Copies the candidate's files as they are now, except the folders in `others`. It runs none of them. Throws
/// UsageError.
std::unique_ptr<Agent> make_candidate(const AgentSettings& settings, const EvalOptions& options,
                                      const std::vector<fs::path>& others, const std::string& model);

/// Checks that the files are a candidate, and gives its dependencies. Throws UsageError.
Words check_candidate(const HostFiles& files, const std::string& command);

}  // namespace sandboxctl::eval
