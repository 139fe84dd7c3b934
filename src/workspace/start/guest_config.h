#pragma once

#include <string>

#include "workspace/start/git_source.h"

// These functions write a sandbox's git config. They take only settings known to hold no secret or command.
namespace sandboxctl::workspace {

/// Gives the config for one of the user's repositories. A subfolder has its own history, so it gets no
/// remotes.
std::string repository_config(const GitSource& source, bool is_subfolder);

/// Gives the config for every repository in the sandbox: the user's identity, line endings and use of LFS.
std::string default_config(const GitSettings& settings);

}  // namespace sandboxctl::workspace
