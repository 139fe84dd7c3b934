#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "workspace/git/agent_repository.h"

// The history of a mounted subfolder starts with one commit of ours. Grafting rewrites the agent's commits as
// if they had been made in the user's whole repository.
namespace sandboxctl::workspace {

/// Writes the rewritten objects to `git`, and sets `tips` to their ids. `git` must hold only checked copies
/// of the agent's objects, since a forged tree could change files outside the subfolder.
void graft(AgentRepository& agent, const ScratchRepository& git, std::vector<Tip>& tips);

/// Gives the new id of each object that graft() has rewritten for a mount.
std::map<std::string, std::string> recorded_grafts(const std::filesystem::path& state);

/// Gives a commit's text with a new tree and new parents, and without the signatures that this breaks. An
/// empty `committer` keeps the old committer.
std::string rewritten_commit(const std::string& text, const std::string& tree,
                             const std::vector<std::string>& parents, const std::string& committer = {});

}  // namespace sandboxctl::workspace
