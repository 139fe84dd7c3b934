#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <sandboxctl/changes.h>

#include "workspace/layer.h"

namespace sandboxctl::workspace {

/// Describes a path that the agent may have changed, and that ignore rules leave out.
struct IgnoredFile {
  /// This is the topmost ignored folder that holds the file, with a final slash, or else the file's own path.
  std::string group{};
  bool by_agent = false;
  /// The file is in a folder such as node_modules, which a tool can fill again.
  bool is_cache = false;
};

using IgnoredFiles = std::map<std::string, IgnoredFile>;

/// Gives those of the paths that an index of the agent's tracks.
using IndexLookup = std::function<std::set<std::string>(const std::vector<std::string>&)>;

struct IgnoreInputs {
  const Guest& guest;
  const Tracked& tracked;
  const HostTree& host;
  const Layer& layer;
  const MergeBase& base;
  IndexLookup in_agents_index;
};

/// Picks those of `paths` that the host's rules name, and the new files that the agent's own .gitignore files
/// name. As in git, a file that either side's index tracks is not ignored.
IgnoredFiles find_ignored(const IgnoreInputs& inputs, const std::set<std::string>& paths);

/// Summarises, by group, the ignored files that the agent has written.
std::vector<IgnoredPath> group_ignored(const IgnoredFiles& files, const Layer& layer);

}  // namespace sandboxctl::workspace
