#pragma once

#include <vector>

#include "base/fd.h"
#include "layer/entry.h"

namespace sandboxctl::layer {

/// Opens `path` as a process whose root is `root` would. Gives no descriptor on failure, and sets errno.
UniqueFd open_in_root(int root, const std::string& path, int flags);

/// Writes entries below a folder that nobody else changes meanwhile. A link leads where it would if that
/// folder were the root, so nothing is written outside it. An entry replaces whatever has its path.
class Writer {
 public:
  explicit Writer(const std::string& root);

  void add(const Entry& entry, const Source& content);
  /// These two take away what an earlier entry has put at the path. The second needs its parent to exist.
  void remove(const std::string& path) const;
  void replace_with_whiteout(const std::string& path) const;
  /// Sets the folders' times, which each later entry in them has changed.
  void finish() const;

 private:
  [[nodiscard]] UniqueFd provide_folder(const std::string& path) const;
  void add_file(int parent, const Entry& entry, const Source& content);
  void add_hard_link(int parent, const Entry& entry) const;

  UniqueFd root_;
  std::vector<Entry> folders_;
  std::string buffer_;
};

}  // namespace sandboxctl::layer
