#include "tree/walker.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include <array>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"

namespace sandboxctl::tree {
namespace {

std::string overlay_mark(const UniqueFd& folder, const char* name) {
  std::array<char, longest_path + 1> value{};
  const auto size = ::fgetxattr(folder.get(), name, value.data(), value.size());
  return size > 0 ? std::string{value.data(), static_cast<std::size_t>(size)} : "";
}

// The kernel shows `trusted.` attributes only to a process with CAP_SYS_ADMIN. It follows no redirect of an
// opaque folder.
void read_overlay_marks(const UniqueFd& folder, Entry& entry) {
  if (overlay_mark(folder, "trusted.overlay.opaque") == "y" ||
      overlay_mark(folder, "user.overlay.opaque") == "y") {
    entry.kind = Kind::opaque_folder;
  } else {
    entry.target = overlay_mark(folder, "trusted.overlay.redirect");
  }
}

}  // namespace

Walker::Walker(int folder, std::string name, WalkOptions options) : options_(std::move(options)) {
  if (!status_at(folder, name)) fail_errno("read " + in_quotes(printable(name)), ENOENT);
  levels_.push_back({duplicate(folder), "", {{std::move(name)}}});
}

std::optional<Found> Walker::next() {
  while (!levels_.empty()) {
    auto& level = levels_.back();
    if (level.visited == level.entries.size()) {
      levels_.pop_back();
      continue;
    }
    auto found = visit(level, level.entries[level.visited++].name);
    if (found && (!found->entry.is_folder() || enter(*found))) return found;
  }
  return std::nullopt;
}

std::optional<Found> Walker::visit(const Level& level, const std::string& name) {
  const int folder = level.folder.get();
  const bool is_top = levels_.size() == 1;
  if (!is_top && options_.wants && !options_.wants(child_path(level.path, name))) return std::nullopt;
  const auto status = status_at(folder, name);
  if (!status) return std::nullopt;
  Found found{describe(is_top ? "" : child_path(level.path, name), *status), folder, name};
  if (found.entry.kind == Kind::link) found.entry.target = read_link_at(folder, name);
  if (options_.as_layer && S_ISCHR(status->st_mode) && status->st_rdev == 0) found.entry.kind = Kind::removed;
  if (is_top) return found;
  if (options_.one_mount && is_mount_point(folder, name)) return std::nullopt;
  if (options_.keep && !options_.keep(found)) return std::nullopt;
  if (levels_.size() > deepest + 1 || found.entry.path.size() > longest_path) {
    fail(ErrorCode::limit_exceeded,
         in_quotes(printable(found.entry.path.substr(0, 100)) + "...") + " is over " +
             std::to_string(deepest) + " folders deep or " + std::to_string(longest_path) + " bytes long",
         "remove it, or move it up");
  }
  return found;
}

bool Walker::enter(Found& found) {
  auto folder = open_folder_at(found.folder, found.name);
  if (!folder) return false;
  if (options_.as_layer && !found.entry.path.empty()) read_overlay_marks(folder, found.entry);
  auto entries = read_folder(folder.get());
  levels_.push_back({std::move(folder), found.entry.path, std::move(entries)});
  return true;
}

}  // namespace sandboxctl::tree
