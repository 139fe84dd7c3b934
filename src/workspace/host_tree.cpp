#include "workspace/host_tree.h"

#include <fcntl.h>

#include <algorithm>
#include <ctime>

#include "base/text.h"
#include "tree/walker.h"
#include "workspace/patch.h"

namespace sandboxctl::workspace {
namespace {

Time to_time(timespec time) { return (time.tv_sec * 1'000'000'000) + time.tv_nsec; }

Time read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return to_time(time);
}

// Windows drops final dots and spaces, and what follows a colon. Its drives are mounted in WSL.
bool is_git_name(std::string_view name) {
  name = name.substr(0, name.find_first_of(":\\"));
  const auto stem = lower_case(name.substr(0, name.find_last_not_of(". ") + 1));
  return stem == ".git" || stem == "git~1";
}

}  // namespace

Time now() { return read_clock(CLOCK_REALTIME); }

Time last_tick() { return read_clock(CLOCK_REALTIME_COARSE) - 1; }

Time change_time(const struct stat& status) { return to_time(status.st_ctim); }

std::uint32_t git_mode(mode_t mode) {
  if (S_ISLNK(mode)) return Version::link;
  if (!S_ISREG(mode)) return 0;
  return (mode & S_IXUSR) != 0 ? Version::executable : Version::plain;
}

bool is_git_path(std::string_view path) { return std::ranges::any_of(split(path, '/'), is_git_name); }

HostTree::HostTree(std::filesystem::path root)
    : root_(std::move(root)), top_(open_file(root_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)) {}

HostTree HostTree::missing(std::filesystem::path root, const std::filesystem::path& empty) {
  HostTree tree{empty};
  tree.root_ = std::move(root);
  tree.is_missing_ = true;
  return tree;
}

UniqueFd open_folder_below(int folder, std::string_view path) {
  auto here = duplicate(folder);
  for (const auto name : split(path, '/')) {
    if (here && !name.empty()) here = open_folder_at(here.get(), std::string{name});
  }
  return here;
}

UniqueFd HostTree::folder(const std::string& path) const { return open_folder_below(top_.get(), path); }

std::set<std::string> HostTree::obstacles(const std::string& path) const {
  const auto below = leaves(path);
  std::set<std::string> found{below.begin(), below.end()};
  found.erase(path);
  for (auto above = parent_path(path); !above.empty(); above = parent_path(above)) {
    if (leaf_time(above) != 0) found.insert(above);
  }
  return found;
}

std::optional<struct stat> HostTree::status(const std::string& path) const {
  const auto parent = folder(parent_path(path));
  return parent ? status_at(parent.get(), path.empty() ? "." : last_name(path)) : std::nullopt;
}

Version HostTree::version(const std::string& path) const {
  const auto found = status(path);
  const auto mode = found ? git_mode(found->st_mode) : 0;
  if (mode == 0) return {};
  if (mode == Version::link) return {mode, blob_id(content(path))};
  return {mode, blob_id_of_file(open_regular_at(folder(parent_path(path)).get(), last_name(path)).get())};
}

std::string HostTree::content(const std::string& path) const {
  const auto parent = folder(parent_path(path));
  const auto file = open_regular_at(parent.get(), last_name(path));
  return file ? read_from_start(file.get()) : read_link_at(parent.get(), last_name(path));
}

Time HostTree::leaf_time(const std::string& path) const {
  const auto found = status(path);
  return found && git_mode(found->st_mode) != 0 ? change_time(*found) : 0;
}

std::uint64_t HostTree::size(const std::string& path) const {
  const auto found = status(path);
  return found ? static_cast<std::uint64_t>(found->st_size) : 0;
}

std::vector<std::string> HostTree::leaves(const std::string& path) const {
  std::vector<std::string> paths;
  if (!status(path)) return paths;
  tree::Walker walker{folder(parent_path(path)).get(),
                      path.empty() ? "." : last_name(path),
                      {.one_mount = true, .keep = [](auto& found) { return !is_git_name(found.name); }}};
  while (const auto found = walker.next()) {
    if (found->entry.is_leaf()) paths.push_back(child_path(path, found->entry.path));
  }
  return paths;
}

}  // namespace sandboxctl::workspace
