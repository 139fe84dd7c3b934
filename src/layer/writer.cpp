#include "layer/writer.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>

#include <sandboxctl/units.h>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"

namespace sandboxctl::layer {
namespace {

void must_write(long result, const std::string& path) {
  const int number = errno;
  if (result < 0) fail_errno("write " + in_quotes(printable("/" + path)), number);
}

void make_opaque(int folder, const std::string& path) {
  must_write(::setxattr(path_of(folder).c_str(), opaque_attribute, "y", 1, 0), path);
}

// Overlayfs obeys its own attributes, and the host obeys the other namespaces.
bool is_kept(const std::string& attribute) {
  return attribute == "security.capability" ||
         (attribute.starts_with("user.") && !attribute.starts_with("user.overlay."));
}

void set_time(int parent, const Entry& entry) {
  const timespec time{entry.modified_seconds, entry.modified_nanoseconds};
  ::utimensat(parent, last_name(entry.path).c_str(), std::array{time, time}.data(), AT_SYMLINK_NOFOLLOW);
}

// The owner comes first, since a change of owner clears the setuid bit and the capabilities.
void set_metadata(int parent, const Entry& entry) {
  const auto name = last_name(entry.path);
  const int status = ::fchownat(parent, name.c_str(), entry.uid, entry.gid, AT_SYMLINK_NOFOLLOW);
  if (status < 0 && errno == EINVAL) {
    fail(ErrorCode::unsupported,
         in_quotes(printable("/" + entry.path)) + " belongs to " + std::to_string(entry.uid) + ":" +
             std::to_string(entry.gid) + ", and you have too few subordinate ids for that",
         "widen your ranges in /etc/subuid and /etc/subgid, or use the image as root");
  }
  must_write(status, entry.path);
  if (entry.kind != Kind::link)
    must_write(::fchmodat(parent, name.c_str(), entry.permissions, 0), entry.path);
  for (const auto& [key, value] : entry.attributes) {
    if (!is_kept(key) || (entry.kind != Kind::file && entry.kind != Kind::folder)) continue;
    const auto file = path_of(parent) + "/" + name;
    must_write(::lsetxattr(file.c_str(), key.c_str(), value.data(), value.size(), 0), entry.path);
  }
  set_time(parent, entry);
}

// A folder that takes the place of a whiteout must still hide the lower one.
UniqueFd make_folder(int parent, const Entry& entry) {
  const auto name = last_name(entry.path);
  const auto before = status_at(parent, name);
  if (!before || !S_ISDIR(before->st_mode)) {
    ::unlinkat(parent, name.c_str(), 0);
    must_write(::mkdirat(parent, name.c_str(), 0700), entry.path);
  }
  auto folder = open_folder_at(parent, name);
  if (before && S_ISCHR(before->st_mode)) make_opaque(folder.get(), entry.path);
  set_metadata(parent, entry);
  return folder;
}

// A whiteout deletes only from the lower layers, whatever its place in its own.
void add_whiteout(int parent, const std::string& path) {
  const auto name = last_name(path);
  if (!status_at(parent, name)) {
    must_write(::mknodat(parent, name.c_str(), S_IFCHR, 0), path);
  } else if (const auto folder = open_folder_at(parent, name)) {
    make_opaque(folder.get(), path);
  }
}

}  // namespace

UniqueFd open_in_root(int root, const std::string& path, int flags) {
  const open_how how{.flags = static_cast<unsigned>(flags | O_CLOEXEC),
                     .mode = 0,
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  while (true) {
    const auto file = ::syscall(SYS_openat2, root, ("/" + path).c_str(), &how, sizeof how);
    // The kernel gives up on `..` whenever anything on the machine is renamed or mounted meanwhile.
    if (file >= 0 || errno != EAGAIN) return UniqueFd{static_cast<int>(file)};
  }
}

Writer::Writer(const std::string& root)
    : root_(open_file(root, O_RDONLY | O_DIRECTORY)), buffer_(128 * KiB, '\0') {}

// A folder that the layer only implies is root's, as in Docker.
UniqueFd Writer::provide_folder(const std::string& path) const {
  auto folder = open_in_root(root_.get(), path, O_PATH | O_DIRECTORY);
  if (folder) return folder;
  if (errno != ENOENT && errno != ENOTDIR) must_write(-1, path);
  const auto parent = provide_folder(parent_path(path));
  const auto obstacle = status_at(parent.get(), last_name(path));
  if (obstacle && !S_ISCHR(obstacle->st_mode))
    fail_errno("write in " + in_quotes(printable("/" + path)), ENOTDIR);
  return make_folder(parent.get(), {.kind = Kind::folder, .path = path, .permissions = 0755});
}

void Writer::add_file(int parent, const Entry& entry, const Source& content) {
  const UniqueFd file{
      ::openat(parent, last_name(entry.path).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  must_write(file.get(), entry.path);
  const auto shown = in_quotes(printable("/" + entry.path));
  while (const auto count = entry.size > 0 ? content(buffer_) : 0)
    write_sparse(file.get(), {buffer_.data(), count}, shown);
}

void Writer::add_hard_link(int parent, const Entry& entry) const {
  const auto from = open_in_root(root_.get(), parent_path(entry.target), O_PATH | O_DIRECTORY);
  must_write(from.get(), entry.path);
  must_write(::linkat(from.get(), last_name(entry.target).c_str(), parent, last_name(entry.path).c_str(), 0),
             entry.path);
}

void Writer::add(const Entry& entry, const Source& content) {
  if (entry.kind == Kind::opaque) return make_opaque(provide_folder(entry.path).get(), entry.path);
  const auto folder = provide_folder(parent_path(entry.path));
  const int parent = folder.get();
  if (entry.kind == Kind::whiteout) return add_whiteout(parent, entry.path);
  if (entry.kind == Kind::folder) {
    make_folder(parent, entry);
    folders_.emplace_back(entry).attributes.clear();
    return;
  }
  const auto name = last_name(entry.path);
  if (status_at(parent, name)) remove_tree_at(parent, name);
  if (entry.kind == Kind::hard_link) return add_hard_link(parent, entry);
  if (entry.kind == Kind::file) add_file(parent, entry, content);
  if (entry.kind == Kind::link)
    must_write(::symlinkat(entry.target.c_str(), parent, name.c_str()), entry.path);
  if (entry.kind == Kind::fifo) must_write(::mkfifoat(parent, name.c_str(), 0600), entry.path);
  set_metadata(parent, entry);
}

void Writer::remove(const std::string& path) const {
  if (const auto parent = open_in_root(root_.get(), parent_path(path), O_PATH | O_DIRECTORY))
    remove_tree_at(parent.get(), last_name(path));
}

// Without an origin, overlayfs would list the whiteout in a folder that no other layer has.
void Writer::replace_with_whiteout(const std::string& path) const {
  remove(path);
  const auto parent = provide_folder(parent_path(path));
  add_whiteout(parent.get(), path);
  must_write(::setxattr(path_of(parent.get()).c_str(), "user.overlay.origin", "", 0, 0), path);
}

void Writer::finish() const {
  for (const auto& entry : folders_) {
    const auto parent = open_in_root(root_.get(), parent_path(entry.path), O_PATH | O_DIRECTORY);
    if (parent && open_folder_at(parent.get(), last_name(entry.path))) set_time(parent.get(), entry);
  }
}

}  // namespace sandboxctl::layer
