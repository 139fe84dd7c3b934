#include "workspace/apply.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "tree/walker.h"

namespace sandboxctl::workspace {
namespace {

// Always the same, so that a second run takes away what a killed one left.
constexpr auto temp_name = ".sandboxctl-apply";
constexpr std::size_t max_synced_singly = 100, max_done_named = 50;

std::string shown(const std::string& path) { return in_quotes(printable(path)); }

// What root makes in another's folder is that user's.
void give(int folder, const std::string& name, const struct stat& like) {
  std::ignore =
      ::fchownat(folder, name.c_str(), like.st_uid, like.st_gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

// A file keeps who may read and write it, and whoever may read it may run it.
mode_t changed_mode(mode_t old, const Version& version) {
  old &= 0777U;
  if ((version.mode == Version::executable) == ((old & S_IXUSR) != 0)) return old;
  return version.mode == Version::executable ? old | S_IXUSR | ((old & 0444U) >> 2U) : old & 0666U;
}

std::vector<tree::Entry> entries_at(const HostTree& host, const std::string& path) {
  std::vector<tree::Entry> entries;
  if (!host.folder(path)) return entries;
  tree::Walker walker{host.folder(path).get(), "."};
  while (auto found = walker.next()) {
    entries.push_back(std::move(found->entry));
    entries.back().path = child_path(path, entries.back().path);
  }
  return entries;
}

class Writer {
 public:
  Writer(const Changes& changes, const FolderRemover& remove_folder)
      : changes_(changes), host_(changes.host), remove_folder_(remove_folder) {}

  // A file that stands in a new one's way has to go first, so such writes wait until the others are done.
  void write_all_edits() {
    std::set<std::string> obstacles;
    std::vector<const Edit*> obstructed;
    for (const auto& edit : changes_.edits) {
      if (!edit.result) continue;
      if (auto found = edit.host ? std::set<std::string>{} : host_.obstacles(edit.path); !found.empty()) {
        obstacles.merge(found);
        obstructed.push_back(&edit);
      } else {
        write(edit);
      }
    }
    sync();
    for (const auto& edit : changes_.edits) {
      if (!edit.result && obstacles.contains(edit.path)) remove(edit);
    }
    for (const auto* edit : obstructed) write(*edit);
    sync();
    for (const auto& edit : changes_.edits) {
      if (!edit.result && !obstacles.contains(edit.path)) remove(edit);
    }
  }

  [[nodiscard]] std::string describe_progress() const {
    if (done_.empty()) return "; nothing was written";
    const auto named = std::min(done_.size(), max_done_named);
    return "; " + std::to_string(done_.size()) + " of " + std::to_string(changes_.edits.size()) +
           " changes were applied:\n  " +
           printable(join({done_.begin(), done_.begin() + static_cast<std::ptrdiff_t>(named)}, "\n  ")) +
           (named < done_.size() ? "\n  ..." : "");
  }

 private:
  // One call for the whole file system is quicker than many, but it also waits for other programs' writes.
  void sync() {
    const auto paths = std::exchange(unsynced_, {});
    const auto action = "write to " + host_.root().string();
    if (paths.size() > max_synced_singly) {
      check(::syncfs(host_.folder("").get()), action);
      return;
    }
    for (const auto& path : paths) {
      auto file = host_.folder(path);
      if (!file) file = open_regular_at(host_.folder(parent_path(path)).get(), last_name(path));
      if (file && ::fsync(file.get()) < 0 && errno != EINVAL) fail_errno(action);
    }
  }

  void remove(const Edit& edit) {
    require_unchanged(edit);
    check(::unlinkat(host_.folder(parent_path(edit.path)).get(), last_name(edit.path).c_str(), 0),
          "remove " + shown(edit.path));
    done_.push_back(edit.path);
    for (auto path = parent_path(edit.path); !path.empty() && !changes_.kept_folders.contains(path);
         path = parent_path(path)) {
      if (!remove_folder_(host_, path)) break;
    }
  }

  void write(const Edit& edit) {
    replace(edit);
    done_.push_back(edit.path);
    for (auto path = edit.path; unsynced_.insert(path).second;) path = parent_path(path);
  }

  void replace(const Edit& edit) const {
    const auto emptied = entries_at(host_, edit.path);
    std::for_each(emptied.rbegin(), emptied.rend(), [&](auto& entry) {
      return remove_folder_(host_, entry.path) || remove_empty_folder(host_, entry.path);
    });
    const auto folder = make_folders(parent_path(edit.path));
    const auto name = last_name(edit.path);
    const auto old = status_at(folder.get(), name);
    const auto owner = old.value_or(status_of(folder.get()));
    if (edit.result.mode == Version::link) {
      require_unchanged(edit);
      replace_with_link(folder.get(), name, std::string{edit.result_content.bytes}, temp_name);
      if (::geteuid() == 0) give(folder.get(), name, owner);
      return;
    }
    AtomicFile atomic_file{folder.get(), name, edit.path,
                           edit.result.mode == Version::executable ? 0777U : 0666U, temp_name};
    if (old || ::geteuid() == 0) give(atomic_file.fd(), "", owner);
    if (old && S_ISREG(old->st_mode)) {
      check(::fchmod(atomic_file.fd(), changed_mode(old->st_mode, edit.result)),
            "set the mode of " + shown(edit.path));
    }
    write_sparse(atomic_file.fd(), edit.result_content.bytes, shown(edit.path));
    require_unchanged(edit);
    atomic_file.publish();
  }

  // Replacing one of a file's hard links moves the time of the others, so the content has the last word.
  void require_unchanged(const Edit& edit) const {
    const auto status = host_.status(edit.path);
    if ((status ? change_time(*status) : 0) == edit.host_time || host_.version(edit.path) == edit.host)
      return;
    fail(ErrorCode::conflict,
         shown(edit.path) + " was changed on the host during the apply, and is left as it is",
         "run apply again for the rest");
  }

  [[nodiscard]] UniqueFd make_folders(const std::string& path) const {
    if (auto folder = host_.folder(path)) return folder;
    const auto parent = make_folders(parent_path(path));
    const auto name = last_name(path);
    const auto action = "make the folder " + shown(path);
    check(::mkdirat(parent.get(), name.c_str(), 0777), action);
    auto folder = open_folder_at(parent.get(), name);
    if (!folder) fail_errno(action, ENOTDIR);
    if (::geteuid() == 0) give(folder.get(), "", status_of(parent.get()));
    return folder;
  }

  const Changes& changes_;
  const HostTree& host_;
  const FolderRemover& remove_folder_;
  std::vector<std::string> done_;
  std::set<std::string> unsynced_;
};

}  // namespace

void require_room(const Changes& changes) {
  for (const auto& edit : changes.edits) {
    if (!edit.result) continue;
    for (const auto& entry : entries_at(changes.host, edit.path)) {
      const bool goes =
          entry.is_folder() || std::ranges::binary_search(changes.edits, entry.path, {}, &Edit::path);
      if (goes && !is_git_path(entry.path)) continue;
      fail(ErrorCode::conflict,
           "the agent put a file in the place of the folder " + shown(edit.path) +
               ", and apply never removes " + shown(entry.path) + "; nothing was written",
           "move that away, or name the other paths to apply");
    }
  }
}

bool remove_empty_folder(const HostTree& host, const std::string& path) {
  return ::unlinkat(host.folder(parent_path(path)).get(), last_name(path).c_str(), AT_REMOVEDIR) == 0;
}

void write_edits(const Changes& changes, const FolderRemover& remove_folder) {
  Writer writer{changes, remove_folder};
  try {
    writer.write_all_edits();
  } catch (const Error& error) {
    fail(error.code(), error.what() + writer.describe_progress(), error.hint());
  }
}

}  // namespace sandboxctl::workspace
