#include "tree/unpacker.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <sandboxctl/units.h>

#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::tree {
namespace {

constexpr std::size_t max_refusals_named = 10;
constexpr std::uint64_t smallest_sparse_file = 64 * KiB;

// A `..` after a name could climb out of another link, so only those at the start can be counted.
bool stays_inside(const Entry& link) {
  if (link.path.empty() || link.target.starts_with('/')) return false;
  auto climbs_left = std::ranges::count(link.path, '/');
  for (const auto part : split(link.target, '/')) {
    if (part == ".." && --climbs_left < 0) return false;
    if (part != ".." && part != "." && !part.empty()) climbs_left = 0;
  }
  return true;
}

// A sparse file costs its sender nothing, and would otherwise fill the disk before it failed.
void require_room(int folder, const std::string& name, std::uint64_t size) {
  struct statvfs disk{};
  if (size < 16 * MiB || ::fstatvfs(folder, &disk) < 0 || size / disk.f_frsize <= disk.f_bavail) return;
  fail_errno("write the " + format_size(size) + " of " + in_quotes(printable(name)), ENOSPC);
}

}  // namespace

Unpacker::Unpacker(Destination destination, UnpackRules rules)
    : destination_(std::move(destination)), rules_(rules) {}

void Unpacker::on_entry(const Entry& entry) {
  if (entry.path.empty()) {
    settle_top(entry);
    make(destination_.folder.get(), destination_.name, entry);
    return;
  }
  while (folders_.back().entry.path != parent_path(entry.path)) leave_folder();
  make(folders_.back().fd.get(), last_name(entry.path), entry);
}

void Unpacker::settle_top(const Entry& top) {
  auto existing = open_folder_at(destination_.folder.get(), destination_.name);
  if (existing && !destination_.inner_name.empty()) {
    destination_ = {std::move(existing), destination_.inner_name};
  } else if (destination_.names_folder && !top.is_folder()) {
    fail(ErrorCode::not_found, "there is no folder " + in_quotes(printable(destination_.name)),
         "make it first, or leave out the final slash to give the file that name");
  }
}

void Unpacker::make(int folder, const std::string& name, const Entry& entry) {
  const auto old = status_at(folder, name);
  const bool differs_in_kind = old && S_ISDIR(old->st_mode) != entry.is_folder();
  if (rules_.mirror) {
    if (differs_in_kind || (!entry.is_leaf() && entry.kind != Kind::folder)) remove_tree_at(folder, name);
  } else if (differs_in_kind) {
    fail(entry.is_folder() ? ErrorCode::not_a_directory : ErrorCode::is_a_directory,
         "cannot replace " + in_quotes(printable(name)) +
             (entry.is_folder() ? " with a folder" : ", which is a folder"),
         "remove it first, or copy to another name");
  }

  if (entry.is_folder()) {
    make_folder(folder, name, entry);
  } else if (entry.kind == Kind::link) {
    make_link(folder, name, entry);
  } else if (entry.kind == Kind::file) {
    require_room(folder, name, entry.size);
    atomic_file_.emplace(folder, name, entry.path.empty() ? name : entry.path, 0600);
    file_ = entry;
  } else if (!rules_.mirror) {
    refuse(name, entry, "a device, pipe or socket");
  }
}

void Unpacker::make_folder(int folder, const std::string& name, const Entry& entry) {
  const auto action = "make the folder " + in_quotes(printable(name));
  const bool is_new = ::mkdirat(folder, name.c_str(), S_IRWXU) == 0;
  if (!is_new && errno != EEXIST) fail_errno(action);
  auto made = open_folder_at(folder, name);
  if (!made) fail_errno(action, ENOTDIR);
  if (is_new) give(made.get(), "", entry);
  folders_.push_back({std::move(made), entry, is_new || rules_.mirror});
}

void Unpacker::make_link(int folder, const std::string& name, const Entry& entry) {
  if (rules_.confine_links && !stays_inside(entry)) {
    refuse(name, entry, "a link that leads out, to " + printable(entry.target.substr(0, 200)));
    return;
  }
  replace_with_link(folder, name, entry.target);
  give(folder, name, entry);
}

void Unpacker::on_content(std::string_view bytes) {
  if (!atomic_file_) return;
  if (file_.size < smallest_sparse_file) {
    atomic_file_->write(bytes);
  } else {
    write_sparse(atomic_file_->fd(), bytes,
                 in_quotes(printable(file_.path.empty() ? destination_.name : file_.path)));
  }
}

void Unpacker::on_file_end() {
  if (!atomic_file_) return;
  set_attributes(atomic_file_->fd(), file_);
  atomic_file_->publish();
  atomic_file_.reset();
}

void Unpacker::give(int folder, const std::string& name, const Entry& entry) const {
  if (!rules_.owner && !rules_.mirror) return;
  const auto owner = rules_.owner.value_or(Identity{entry.uid, entry.gid});
  check(::fchownat(folder, name.c_str(), owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH),
        "set a file's owner");
}

void Unpacker::set_attributes(int file, const Entry& entry) const {
  give(file, "", entry);
  check(::fchmod(file, entry.mode & 01777U), "set a file's mode");
  const std::array times{timespec{0, UTIME_OMIT}, entry.modified};
  ::futimens(file, times.data());
}

// Last, since the mode may forbid writing and each new name moves the time.
void Unpacker::leave_folder() {
  const auto& folder = folders_.back();
  if (folder.takes_attributes) set_attributes(folder.fd.get(), folder.entry);
  folders_.pop_back();
}

void Unpacker::refuse(const std::string& name, const Entry& entry, std::string_view reason) {
  if (++refused_ > max_refusals_named) return;
  refusals_.append("\n  ")
      .append(printable(entry.path.empty() ? name : entry.path))
      .append(": ")
      .append(reason);
}

void Unpacker::finish() {
  while (!folders_.empty()) leave_folder();
  if (refused_ == 0) return;
  fail(ErrorCode::permission_denied, "copied all but " + std::to_string(refused_) + " refused:" + refusals_,
       "to copy what a link leads to, name the link and add --follow-link");
}

}  // namespace sandboxctl::tree
