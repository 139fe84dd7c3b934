#include "layer/copy.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <unordered_map>
#include <unordered_set>

#include <sandboxctl/units.h>

#include "base/error.h"
#include "base/folder.h"
#include "base/mapped_writes.h"
#include "base/text.h"
#include "layer/writer.h"

namespace sandboxctl::layer {
namespace {

// A stamp begins with one of these, and changes whenever the entry does.
constexpr char plain_folder_mark = 'd', opaque_folder_mark = 'o', other_mark = 'f';

std::string stamp_of(char mark, const struct stat& status) {
  return mark + std::to_string(status.st_ino) + " " + std::to_string(status.st_size) + " " +
         std::to_string(status.st_ctim.tv_sec) + "." + std::to_string(status.st_ctim.tv_nsec);
}

bool is_whiteout(const struct stat& status) { return S_ISCHR(status.st_mode) && status.st_rdev == 0; }

Entry entry_for(const std::string& path, const struct stat& status) {
  return {.path = path,
          .permissions = status.st_mode & ALLPERMS,
          .uid = status.st_uid,
          .gid = status.st_gid,
          .modified_seconds = status.st_mtim.tv_sec,
          .modified_nanoseconds = status.st_mtim.tv_nsec};
}

// Copies the entries of one tree that differ from the earlier stamps, over whatever the writer has.
class Copier {
 public:
  /// `earlier_stamps` must outlive this object. They are paths and stamps, each ended by NUL.
  Copier(Writer& writer, std::string_view earlier_stamps) : writer_(writer) {
    const auto fields = split(earlier_stamps, '\0');
    for (std::size_t at = 0; at + 1 < fields.size(); at += 2) earlier_.emplace(fields[at], fields[at + 1]);
  }

  Delta copy_all(int top) && {
    continued_.emplace();
    copy_content(top, "", true);
    for (const auto& gone : earlier_) {
      if (continued_.contains(parent_path(gone.first)))
        writer_.replace_with_whiteout(std::string{gone.first});
    }
    return std::move(delta_);
  }

 private:
  // The writer refuses a path of over PATH_MAX bytes, which bounds the depth.
  void copy_content(int folder, const std::string& path, bool is_continued) {
    for (const auto& child : read_folder(folder)) {
      const auto status = status_at(folder, child.name);
      if (!status || S_ISSOCK(status->st_mode) || S_ISBLK(status->st_mode)) continue;
      if (S_ISCHR(status->st_mode) && !is_whiteout(*status)) continue;
      const auto inner = child_path(path, child.name);
      const auto earlier = earlier_.extract(inner);
      const auto earlier_stamp = earlier && is_continued ? earlier.mapped() : "";
      if (S_ISDIR(status->st_mode)) {
        copy_folder(folder, entry_for(inner, *status), *status, earlier_stamp);
      } else if (note(inner, other_mark, *status) != earlier_stamp || status->st_ctim.tv_nsec == 0) {
        copy_other(folder, entry_for(inner, *status), *status);
      }
    }
  }

  std::string note(const std::string& path, char mark, const struct stat& status) {
    auto stamp = stamp_of(mark, status);
    delta_.stamps.append(path).append(1, '\0').append(stamp).append(1, '\0');
    return stamp;
  }

  std::map<std::string, std::string> attributes_of(int file) {
    std::map<std::string, std::string> all;
    const auto names =
        buffer_.substr(0, std::max<ssize_t>(::flistxattr(file, buffer_.data(), buffer_.size()), 0));
    for (const auto name : split(names, '\0')) {
      const auto size =
          name.empty() ? -1 : ::fgetxattr(file, std::string{name}.c_str(), buffer_.data(), buffer_.size());
      if (size >= 0) all.emplace(name, buffer_.substr(0, size));
    }
    return all;
  }

  void write_parents() {
    for (const auto& folder : unwritten_parents_) writer_.add(folder, {});
    delta_.bytes += 4 * KiB * unwritten_parents_.size();
    unwritten_parents_.clear();
  }

  // A folder that goes on from an earlier one is written only if it, or something in it, has changed.
  void copy_folder(int parent, Entry entry, const struct stat& status, std::string_view earlier_stamp) {
    const auto path = entry.path;
    const auto folder = open_folder_at(parent, last_name(path));
    if (!folder) return;
    if (path.size() >= PATH_MAX)
      fail_errno("read " + in_quotes(printable(path.substr(0, 100))), ENAMETOOLONG);
    entry.kind = Kind::folder;
    entry.attributes = attributes_of(folder.get());
    const bool is_opaque = entry.attributes[opaque_attribute] == "y";
    const bool is_continued = earlier_stamp.starts_with(opaque_folder_mark) ||
                              (earlier_stamp.starts_with(plain_folder_mark) && !is_opaque);
    const auto stamp = note(path, is_opaque ? opaque_folder_mark : plain_folder_mark, status);
    if (is_opaque && !is_continued) {
      write_parents();
      writer_.remove(path);
    }
    unwritten_parents_.push_back(std::move(entry));
    if (stamp != earlier_stamp || status.st_ctim.tv_nsec == 0) {
      write_parents();
      if (is_continued) continued_.insert(path);
    }
    if (is_opaque && !is_continued) writer_.add({.kind = Kind::opaque, .path = path}, {});
    copy_content(folder.get(), path, is_continued);
    if (!unwritten_parents_.empty()) unwritten_parents_.pop_back();
  }

  void copy_file(int parent, Entry entry, const struct stat& status) {
    const auto file = open_regular_at(parent, last_name(entry.path));
    if (!file) return;
    if (status.st_nlink > 1) {
      const auto [first, is_new] = linked_.try_emplace({status.st_dev, status.st_ino}, entry.path);
      if (!is_new)
        return writer_.add({.kind = Kind::hard_link, .path = entry.path, .target = first->second}, {});
    }
    expose_mapped_writes(file.get());
    entry.size = static_cast<std::uint64_t>(status.st_size);
    entry.attributes = attributes_of(file.get());
    delta_.bytes += std::min<std::uint64_t>(entry.size, status.st_blocks * 512);
    writer_.add(entry, [&](std::span<char> buffer) { return read_or_fail(file.get(), buffer); });
  }

  void copy_other(int parent, Entry entry, const struct stat& status) {
    write_parents();
    delta_.bytes += 4 * KiB;
    if (S_ISREG(status.st_mode)) return copy_file(parent, std::move(entry), status);
    if (is_whiteout(status)) return writer_.replace_with_whiteout(entry.path);
    entry.kind = S_ISLNK(status.st_mode) ? Kind::link : Kind::fifo;
    if (entry.kind == Kind::link) entry.target = read_link_at(parent, last_name(entry.path));
    writer_.add(entry, {});
  }

  Writer& writer_;
  /// An entry is taken out when the walk finds it, so those that are left have been removed.
  std::unordered_map<std::string_view, std::string_view> earlier_;
  /// These folders have changed, and still show what the earlier layers have in them.
  std::unordered_set<std::string> continued_;
  std::vector<Entry> unwritten_parents_;
  Delta delta_;
  std::map<std::pair<dev_t, ino_t>, std::string> linked_;
  std::string buffer_ = std::string(XATTR_SIZE_MAX, '\0');
};

}  // namespace

Delta copy_changes(int upper, const std::string& to, const std::string& earlier_stamps,
                   const std::vector<std::string>& merged) {
  Writer writer{to};
  std::uint64_t merged_bytes = 0;
  for (const auto& layer : merged)
    merged_bytes += Copier{writer, {}}.copy_all(open_file(layer, O_RDONLY | O_DIRECTORY).get()).bytes;
  auto delta = Copier{writer, earlier_stamps}.copy_all(upper);
  delta.bytes += merged_bytes;
  writer.finish();
  const auto status = status_of(upper);
  check(::chown(to.c_str(), status.st_uid, status.st_gid), "set the owner of " + to);
  check(::chmod(to.c_str(), status.st_mode & ALLPERMS), "set the mode of " + to);
  return delta;
}

void copy_tree(int folder, const std::string& to) { copy_changes(folder, to, {}, {}); }

}  // namespace sandboxctl::layer
