#pragma once

#include <map>
#include <string>
#include <vector>

#include "workspace/edit.h"
#include "workspace/tracked.h"

namespace sandboxctl::workspace {

struct CapturedFile {
  std::uint32_t mode = 0;
  Content content{};
  std::string stamp{};
};

/// Streams files and links of what the agent has at a mount. Those that lie in shared layers have no stamp.
void read_files(client::Client& client, const Tracked& tracked, const std::vector<std::string>& paths,
                std::uint64_t max_bytes, tree::Receiver& receiver);

/// Copies files and links of a mount to the state folder, where the agent cannot alter them.
/// One that has vanished is left out.
std::map<std::string, CapturedFile> capture(client::Client& client, const Tracked& tracked,
                                            const std::vector<std::string>& paths, std::uint64_t max_bytes);

/// Maps a whole file into memory. Nobody may truncate the file afterwards.
Content map_file(int file);

}  // namespace sandboxctl::workspace
