#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include <sandboxctl/changes.h>

#include "workspace/edit.h"

namespace sandboxctl::workspace {

/// Presents the changes of several folders as the user sees them, with paths relative to one root.
class Overview {
 public:
  /// There must be at least one folder. The folders must outlive this object, and may get their edits later.
  Overview(std::vector<const Changes*> folders, const std::vector<std::string>& selected_paths);

  /// Gives the selected paths relative to one folder. An empty list selects everything, and std::nullopt
  /// nothing.
  [[nodiscard]] std::optional<std::vector<std::string>> selected_in(const Changes& folder) const;
  [[nodiscard]] std::string shown_path(const Changes& folder, const std::string& path) const;
  [[nodiscard]] Diff describe(Detail detail) const;
  /// Throws `conflict` with this hint, or not_found for a selected path that has no change.
  void require_applicable(bool force, const std::string& hint) const;

 private:
  void require_selected_paths() const;

  std::filesystem::path root_;
  std::vector<std::string> selected_;
  std::vector<const Changes*> folders_;
};

/// Puts each of the first 50 paths on a line of its own, for an error message.
std::string list_paths(std::vector<std::string> paths);

}  // namespace sandboxctl::workspace
