#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "workspace/start/index_file.h"
#include "workspace/start/start_content.h"

namespace sandboxctl::workspace {

/// Reads from a repository's snapshot the files that were clean at the start. It runs no filter.
class CleanFiles {
 public:
  /// `marks` is the content of a ContentRecord for clean entries. Throws if the snapshot cannot be read.
  CleanFiles(std::filesystem::path snapshot, std::string_view marks);

  /// `path` is relative to the repository's top.
  std::optional<StartContent::File> find(const std::string& path);

 private:
  [[nodiscard]] bool was_clean(const IndexFile::Entry& entry) const;
  void mark_all_but(const std::set<std::string>& dirty);
  void find_converted();
  std::optional<std::string> read_blob(const std::string& id);
  [[nodiscard]] std::optional<std::string> in_work_tree(std::string blob, std::size_t size) const;

  std::filesystem::path snapshot_;
  IndexFile index_;
  std::string marks_;
  /// Git converts these files, so their blobs may differ from them in ways that a size does not show.
  std::set<std::string> converted_;
  /// This socket leads to one `git cat-file` process that serves all calls.
  UniqueFd reader_;
};

}  // namespace sandboxctl::workspace
