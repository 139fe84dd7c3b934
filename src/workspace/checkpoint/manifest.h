#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tree/entry.h"

namespace sandboxctl::workspace {

struct SavedEntry : tree::Entry {
  /// This pack has a file's content, at the file's path.
  std::string pack{};
};

/// A manifest lists a tree as a checkpoint has it. That of a `cow` mount lists the agent's layer, with its
/// deletions and opaque folders, and with no redirect.
struct Manifest {
  /// The entries are in stream order.
  std::vector<SavedEntry> entries{};
  /// These are the packs that the entries name, with the oldest first. A file's pack is the newest of them
  /// that has its path.
  std::vector<std::string> packs{};

  [[nodiscard]] const SavedEntry* find(std::string_view path) const;
  [[nodiscard]] std::vector<tree::Entry> listing() const { return {entries.begin(), entries.end()}; }
};

/// Writes a new file, which is never changed afterwards, and so can be shared by a hard link.
void save(const Manifest& manifest, const std::filesystem::path& file);
/// Throws if the file is missing or damaged.
Manifest load_manifest(const std::filesystem::path& file);

/// Gives the file `from` a second name, in place of any file at `to`.
void share_file(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace sandboxctl::workspace
