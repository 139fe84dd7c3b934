#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include <sandboxctl/spec.h>

#include "tree/entry.h"
#include "workspace/listing.h"

namespace sandboxctl::workspace {

using Stamps = std::map<std::string, std::string>;

/// Records what an apply was about to write at one path.
struct Intent {
  Version guest{};
  /// This differs from the agent's version if the user's edits were merged in.
  Version written{};
};

/// Records what the host and the sandbox last had in common for a mount. Both sides' changes count from it.
struct Baseline {
  /// A host file with a later change_time() is the user's edit.
  Time started = 0;
  /// This is set when a single file is mounted. Paths are then relative to the file's folder.
  std::string file_name{};
  /// Under `copy`, this maps each uploaded file and link to its stamp in the sandbox.
  std::map<std::string, std::string> uploaded{};
  /// These are the agent's versions at the last apply. For these paths they replace the starting versions.
  std::map<std::string, Version> agreed{};
  /// A file that still has its stamp in the sandbox is as agreed, and need not be read.
  Stamps agreed_stamps{};
  /// An apply that was killed leaves these. A path counts as agreed if the host has the intended version.
  std::map<std::string, Intent> intended{};
  /// Under `cow`, this maps each path at which the upper layer hides the host's files to the time when that
  /// was applied. A file that the user puts there later does not count as deleted by the agent.
  std::map<std::string, Time> settled{};
  /// An apply left these folders empty on the host, because the running overlay still reads them.
  std::set<std::string> emptied{};
  /// Under `cow`, these files and folders were hidden from the agent at the start.
  std::set<std::string> hidden{};
  /// These tell when an apply last wrote a path, and when an undo last took that back. No rollback resets
  /// them.
  std::map<std::string, Time> applied{}, undone{};
  Listing listing{};

  /// Tells whether the path is at or below a path in `hidden`.
  [[nodiscard]] bool hides(const std::string& path) const;
  void agree(const std::string& path, const Version& version, const std::string& stamp = {});
  /// The path's changes count from the start again.
  void forget_agreed(const std::string& path);
};

inline constexpr std::array baseline_files{"baseline", "listing"};

Baseline fresh_baseline(const Mount& mount);
/// Gives the stamps of the files and links among a mount's entries, by their paths in the host tree.
Stamps stamps_of(const std::vector<tree::Entry>& entries, const Baseline& baseline);

/// `state` is the mount's state folder. Each of the baseline's two files is replaced atomically.
void save(const Baseline& baseline, const std::filesystem::path& state);
Baseline load_baseline(const std::filesystem::path& state);
/// Gives the path of the BlobStore with the agreed versions, which later merges start from.
std::filesystem::path agreed_contents_of(const std::filesystem::path& state);

}  // namespace sandboxctl::workspace
