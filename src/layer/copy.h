#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sandboxctl::layer {

/// Copies all that is in a folder to the empty folder `to`, which also gets its owner and mode. Whiteouts,
/// opaque folders and hard links stay what they are. Sockets and devices are left out.
void copy_tree(int folder, const std::string& to);

struct Delta {
  /// The next call takes these, to tell what has changed.
  std::string stamps{};
  /// This counts the content that was copied, and a block for each entry.
  std::uint64_t bytes = 0;
};

/// Writes to the empty folder `to` what has changed in an overlay's upper layer since the call that gave
/// `earlier_stamps`. Laid over that call's result, it shows what the upper layer shows. The `merged` layers
/// are copied first, from the lowest up, so that the result can take their place.
Delta copy_changes(int upper, const std::string& to, const std::string& earlier_stamps,
                   const std::vector<std::string>& merged);

}  // namespace sandboxctl::layer
