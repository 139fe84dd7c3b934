#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/host_tree.h"
#include "workspace/start/repositories.h"

namespace sandboxctl::workspace {

/// Parses git's index, in versions 2 to 4, because git prints the times and sizes only for debugging.
class IndexFile {
 public:
  struct Entry {
    std::string path;
    /// These are the entry's stored bytes before the path.
    std::string_view fields;

    [[nodiscard]] std::uint32_t mode() const;
    /// Gives the size of the file in the work tree, which may differ from the blob's.
    [[nodiscard]] std::uint32_t size() const;
  };

  /// Reads the index of a snapshot. A missing index is empty. Throws if the index is damaged.
  explicit IndexFile(const std::filesystem::path& snapshot);
  IndexFile(const IndexFile&) = delete;
  IndexFile& operator=(const IndexFile&) = delete;

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  /// The entries are sorted by path.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Entry* find(std::string_view path) const;
  /// Tells whether any entry lies in `folder`.
  [[nodiscard]] bool has_below(const std::string& folder) const;

  /// Gives the entry's object id in hex.
  [[nodiscard]] std::string id_of(const Entry& entry) const;
  /// Gives false for a conflict, and for a file that git is told not to check.
  [[nodiscard]] bool is_ordinary(const Entry& entry) const;
  /// Tells whether a file with this status is certainly the one that git made the entry from.
  [[nodiscard]] bool vouches_for(const Entry& entry, const struct stat& status) const;

  /// Gives an index of the entries in `folder`, with paths relative to it. The checksum is left zero.
  [[nodiscard]] std::string subtree(const std::string& folder) const;

 private:
  std::size_t read_entry(std::size_t at, std::uint32_t version);
  [[nodiscard]] std::vector<Entry>::const_iterator first_from(std::string_view path) const;

  std::string bytes_;
  std::size_t id_size_;
  Time written_ = 0;
  std::vector<Entry> entries_;
};

/// The key is the path of the repository.
using Indexes = std::map<std::string, IndexFile>;

/// Leaves out a damaged index, which git cannot read either.
Indexes read_indexes(const std::vector<StartRepository>& repositories);

}  // namespace sandboxctl::workspace
