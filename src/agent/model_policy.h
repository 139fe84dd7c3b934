#pragma once

#include "agent/agent_file.h"

namespace sandboxctl::agent {

/// This policy lets an agent read the package registries.
inline constexpr auto registries_policy =
    "registries: [alpine, azurelinux, conda-forge, crates, debian, go, maven, nodejs, npm, pypi, rubygems, "
    "ubuntu]";

/// Gives a policy with only `inference`, for the first of the agent's logins that this host has. `model` may
/// be empty. Throws not_found if it has none.
Policy find_model_policy(const Agent& agent, const std::string& model);

}  // namespace sandboxctl::agent
