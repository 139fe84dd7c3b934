#include "layer/copy.h"

#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "layer/writer.h"

namespace sandboxctl::layer {
namespace {

class Copier {
 public:
  explicit Copier(const std::string& to) : writer_(to) {}

  // The writer refuses a path of over PATH_MAX bytes, which bounds the depth.
  void copy_content(int folder, const std::string& path) {
    for (const auto& child : read_folder(folder)) {
      if (const auto status = status_at(folder, child.name))
        copy(folder, child_path(path, child.name), *status);
    }
  }

  void finish() const { writer_.finish(); }

 private:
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

  void copy_folder(int parent, Entry entry) {
    const auto folder = open_folder_at(parent, last_name(entry.path));
    if (!folder) return;
    entry.kind = Kind::folder;
    entry.attributes = attributes_of(folder.get());
    writer_.add(entry, {});
    if (entry.attributes[opaque_attribute] == "y")
      writer_.add({.kind = Kind::opaque, .path = entry.path}, {});
    copy_content(folder.get(), entry.path);
  }

  void copy_file(int parent, Entry entry, const struct stat& status) {
    const auto file = open_regular_at(parent, last_name(entry.path));
    if (!file) return;
    if (status.st_nlink > 1) {
      const auto [first, is_new] = linked_.try_emplace({status.st_dev, status.st_ino}, entry.path);
      if (!is_new)
        return writer_.add({.kind = Kind::hard_link, .path = entry.path, .target = first->second}, {});
    }
    entry.size = static_cast<std::uint64_t>(status.st_size);
    entry.attributes = attributes_of(file.get());
    writer_.add(entry, [&](std::span<char> buffer) { return read_or_fail(file.get(), buffer); });
  }

  void copy(int parent, const std::string& path, const struct stat& status) {
    Entry entry{.path = path,
                .permissions = status.st_mode & ALLPERMS,
                .uid = status.st_uid,
                .gid = status.st_gid,
                .modified_seconds = status.st_mtim.tv_sec,
                .modified_nanoseconds = status.st_mtim.tv_nsec};
    if (S_ISDIR(status.st_mode)) return copy_folder(parent, std::move(entry));
    if (S_ISREG(status.st_mode)) return copy_file(parent, std::move(entry), status);
    if (S_ISLNK(status.st_mode)) {
      entry.kind = Kind::link;
      entry.target = read_link_at(parent, last_name(path));
    } else if (S_ISFIFO(status.st_mode)) {
      entry.kind = Kind::fifo;
    } else if (S_ISCHR(status.st_mode) && status.st_rdev == 0) {
      entry.kind = Kind::whiteout;
    } else {
      return;
    }
    writer_.add(entry, {});
  }

  Writer writer_;
  std::map<std::pair<dev_t, ino_t>, std::string> linked_;
  std::string buffer_ = std::string(XATTR_SIZE_MAX, '\0');
};

}  // namespace

void copy_tree(int folder, const std::string& to) {
  Copier copier{to};
  copier.copy_content(folder, "");
  copier.finish();
  const auto status = status_of(folder);
  check(::chown(to.c_str(), status.st_uid, status.st_gid), "set the owner of " + to);
  check(::chmod(to.c_str(), status.st_mode & ALLPERMS), "set the mode of " + to);
}

}  // namespace sandboxctl::layer
