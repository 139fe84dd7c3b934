#pragma once

#include <optional>
#include <set>
#include <string>

#include <sandboxctl/changes.h>

#include "workspace/capture.h"
#include "workspace/ignored_files.h"

namespace sandboxctl::workspace {

struct ChangeCount {
  std::size_t files = 0;
  std::uint64_t bytes = 0;
};

bool is_selected(const std::string& path, const Selection& selection);

/// Finds what the agent has changed in one mount. Content is copied to the host as it is found, so from then
/// on the agent cannot alter what is shown or written.
class MountChanges {
 public:
  /// Lists the sandbox's side. `guest` and `tracked` must outlive this.
  MountChanges(const Guest& its_guest, const Tracked& its_mount);
  MountChanges(const MountChanges&) = delete;
  MountChanges& operator=(const MountChanges&) = delete;

  /// Decides which paths may have changed, and which of them are ignored. Call it before the next three.
  void classify(const IndexLookup& in_agents_index);
  /// Fills `changes`. The selection's paths are relative to the host tree.
  void find(const Selection& selection);
  /// Fills `changes` with just these ignored files.
  void find_ignored_files(const std::set<std::string>& paths);
  /// Counts the changes. It reads only the small files whose size does not tell whether they have changed.
  ChangeCount count();

  /// Gives what the agent has at those of the paths that are files or links of its layer.
  std::map<std::string, CapturedFile> read_files(const std::set<std::string>& paths, std::uint64_t max_bytes);
  /// No change is ever shown or written at such a path.
  [[nodiscard]] bool is_off_limits(const std::string& path) const;

  const Guest& guest;
  const Tracked& tracked;
  Baseline baseline;
  Changes changes;
  MergeBase base;
  Layer layer;
  IgnoredFiles ignored;
  /// These are the stamps of the files that were read.
  Stamps stamps;

 private:
  void suspect_from_layer();
  void suspect_from_stamps();
  [[nodiscard]] bool is_as_agreed(const std::string& path) const;
  [[nodiscard]] std::optional<std::uint64_t> guest_size(const std::string& path) const;
  [[nodiscard]] bool differs_by_size(const std::string& path) const;
  std::vector<Edit> compare(const std::set<std::string>& paths, std::uint64_t max_bytes);
  Edit classify(const std::string& path, std::optional<CapturedFile> file);
  void add_moves_to_ignored_paths(std::uint64_t max_bytes);
  void add_obstacles();

  /// This is the user's git folder, which may have any name when `.git` is a file or a link.
  std::filesystem::path git_folder_;
  /// The agent may have changed these paths.
  std::set<std::string> suspects_;
};

}  // namespace sandboxctl::workspace
