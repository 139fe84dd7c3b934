#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/folder.h"
#include "workspace/host_tree.h"

namespace sandboxctl::workspace {

/// Records the names that the user's folders held at the start. A file's time shows that the user changed it,
/// but only the listing shows that the user deleted it, or replaced its folder with another.
///
/// The listing is taken while the engine starts the container, and is cut short in a very large tree. For a
/// folder that it lacks, it errs on the side of a conflict.
class Listing {
 public:
  /// A visitor sees the folders as they are read. A folder that it wants is read even after a stop request.
  struct Visitor {
    std::function<bool(const std::string& path)> wants;
    std::function<void(int folder, const std::string& path, const std::vector<FolderEntry>&)> visit;
  };

  /// Reads names only, breadth first.
  static Listing take(const HostTree& host, const std::stop_token& stop, const Visitor& visitor = {});
  explicit Listing(std::string stored = {}) : text_(std::move(stored)) {}

  [[nodiscard]] const std::string& stored() const { return text_; }

  /// Tells whether a path that holds no file or link now may have held one at `started`.
  [[nodiscard]] bool may_have_held(const HostTree& host, const std::string& path, Time started) const;
  /// Tells whether `path` held a file or link at the start. Gives nothing if the listing does not reach it.
  [[nodiscard]] std::optional<bool> held(const std::string& path) const;
  /// Tells whether it is certain that there was no folder at `path` at the start.
  [[nodiscard]] bool is_known_new(const std::string& path) const;
  /// Gives the files and links that were listed below the folder `path`.
  [[nodiscard]] std::vector<std::string> leaves_below(const std::string& path) const;
  /// Tells whether the folder at `path` has been put there since `started`.
  [[nodiscard]] bool is_another_folder(const HostTree& host, const std::string& path, Time started) const;
  /// Adds `path` and its parents if they are unchanged since `started`. Call it before changing a folder.
  void complete(const HostTree& host, const std::string& path, Time started);

 private:
  struct Folder {
    std::string_view inode, names;
  };

  [[nodiscard]] std::optional<std::size_t> offset_of(const std::string& path) const;
  [[nodiscard]] std::optional<Folder> find(const std::string& path) const;
  void add(int folder, const std::string& path, const std::vector<FolderEntry>& entries);

  /// Each folder is stored as `NUL D path NUL inode /`, then `f name /` or `d name /` for each entry. The
  /// text is searched unparsed, since parsing would make a diff's cost grow with the whole tree.
  std::string text_;
  /// After many searches, an index of the folders is cheaper than the next search.
  mutable std::unordered_map<std::string, std::size_t> offsets_;
  mutable std::size_t searches_ = 0;
};

}  // namespace sandboxctl::workspace
