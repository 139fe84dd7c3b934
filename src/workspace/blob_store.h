#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "workspace/edit.h"

namespace sandboxctl::workspace {

/// Stores file contents by id in one append-only file. Each blob is a line `ID SIZE` and its bytes. A blob
/// that was truncated by a kill is skipped, and the next blob overwrites it.
class BlobStore {
 public:
  /// The file is made when the first blob is added.
  explicit BlobStore(std::filesystem::path file);

  /// Finds only what was there when the store was opened.
  [[nodiscard]] std::optional<Content> find(const std::string& id) const;
  void add(const std::string& id, std::string_view bytes);
  /// Adds the host's side of an edit. Throws `conflict` if the file has changed in size since it was read.
  void add_host_file(const HostTree& host, const Edit& edit);
  /// Waits until all that was added is on the disk.
  void sync() const;

 private:
  bool begin_blob(const std::string& id, std::uint64_t size);

  std::filesystem::path path_;
  Content stored_;
  std::map<std::string, std::string_view> blobs_;
  std::set<std::string> added_;
  std::size_t whole_size_ = 0;
  UniqueFd writer_;
};

}  // namespace sandboxctl::workspace
