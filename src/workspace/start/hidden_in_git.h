#pragma once

#include <string>
#include <vector>

#include "client/client.h"
#include "workspace/start/repositories.h"

// These functions keep the agent's git consistent with the files that are hidden from it. Paths are relative
// to the mounted folder.
namespace sandboxctl::workspace {

/// `git add . && git reset` leaves a secret among the objects. This takes the files' present content out of
/// the snapshots where nothing refers to it, and gives the files that git can still show.
std::vector<std::string> remove_from_snapshots(const Tracked& tracked,
                                               const std::vector<StartRepository>& repositories,
                                               const std::vector<std::string>& files);

/// Tells the agent's git that these tracked files and folders are absent on purpose, or its next commit would
/// delete them.
void mark_as_absent(client::Client& client, const Tracked& tracked,
                    const std::vector<StartRepository>& repositories, const std::vector<std::string>& paths);

}  // namespace sandboxctl::workspace
