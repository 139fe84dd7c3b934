#pragma once

#include <string>

#include "system/accounts.h"
#include "tree/packer.h"

// These workers run as root and transfer whole trees, as the streams of tree/entry.h. A path that goes
// through a link of the agent's is followed with the agent's rights only.
namespace sandboxctl::server {

struct PackTask {
  /// The path is absolute.
  std::string path{};
  tree::Contents contents = tree::Contents::included;
  bool follow_link = false;
  bool as_layer = false;
  bool one_mount = false;
  /// Packs only the paths on stdin, each ended by NUL, and their parents.
  bool is_selective = false;
  /// A checkpoint may be reading, which will take an unchanged stamp for unchanged content.
  bool is_frozen = false;
};

struct UnpackTask {
  /// The path is absolute.
  std::string path{};
  /// If `path` is a folder already, the top goes into it under this name. An empty name merges the two.
  std::string inner_name{};
  bool mirror = false;
  bool keep_owners = false;
};

int run_pack_task(const PackTask& task, const Account& agent);
int run_unpack_task(const UnpackTask& task, const Account& agent);

}  // namespace sandboxctl::server
