#pragma once

#include <map>
#include <string>

#include "workspace/capture.h"
#include "workspace/layer.h"

// An overlay renames a folder without copying it, and goes on reading its files at the host's old path.
namespace sandboxctl::workspace {

/// Gives the agent's version of a moved file, given its path on the host. If the user has changed the file
/// and no copy was kept, it gives the user's version, which the agent sees too. It gives nothing if the user
/// has deleted the file.
std::optional<CapturedFile> read_moved_file(const std::string& source, const HostTree& host, MergeBase& base);

/// Writes files into a mount's upper layer, so that they no longer depend on the host's. Gives their
/// stamps there.
Stamps copy_up(client::Client& client, const Tracked& tracked,
               const std::map<std::string, CapturedFile>& files);

/// Keeps a file that an apply has written into a renamed folder's old place from showing in the new one.
void hide_in_moved_folders(client::Client& client, const Tracked& tracked, const Layer& layer,
                           const std::string& written);

}  // namespace sandboxctl::workspace
