#include "workspace/git/discovery.h"

#include <algorithm>
#include <tuple>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/git/guest_folder.h"
#include "workspace/host_tree.h"
#include "workspace/mounts.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::size_t max_agent_repositories = 10'000;

// The submodule's git folder that `path` is the HEAD, objects or refs of, if any.
std::string module_shown_by(const std::string& path) {
  const auto name = last_name(path);
  const bool is_mark = name == "objects" || name == "refs" || name == "HEAD" || name == "index";
  const auto at = ("/" + path).find("/.git/modules/");
  if (!is_mark || at == std::string::npos) return {};
  const auto folder = parent_path(path);
  const auto inner = folder.substr(at) + "/";
  const bool is_inner = contains(inner, "/refs/") || contains(inner, "/worktrees/") ||
                        inner.ends_with("/logs/") || inner.ends_with("/lfs/") || inner == ".git/modules/";
  return is_inner ? "" : folder;
}

// A submodule's name is its path unless it has been moved.
std::string usual_path_of_module(std::string folder) {
  folder.erase(("/" + folder).find("/.git/modules/"), std::string_view{".git/modules/"}.size());
  for (auto at = folder.find("/modules/"); at != std::string::npos; at = folder.find("/modules/", at)) {
    folder.erase(at, std::string_view{"/modules"}.size());
  }
  return folder;
}

class RepositoryFinder {
 public:
  RepositoryFinder(client::Client& client, const Tracked& tracked, const std::set<std::string>& git_paths)
      : tracked_(tracked),
        git_paths_(git_paths),
        mount_(client, tracked.mount.guest),
        starts_(start_repositories(tracked)) {}

  std::vector<RepositoryPlace> find() {
    follow_git_files(candidates());
    add_modules();
    for (const auto& [folder, path] : linked_) {
      const auto owner = by_folder_.find(parent_path(parent_path(folder)));
      if (owner != by_folder_.end()) owner->second.worktrees[last_name(folder)] = path;
    }
    std::vector<RepositoryPlace> places;
    places.reserve(by_folder_.size());
    for (auto& found : by_folder_) places.push_back(std::move(found.second));
    std::ranges::sort(places, {}, [](const auto& place) { return std::tie(place.path, place.git_folder); });
    return places;
  }

 private:
  [[nodiscard]] std::vector<std::string> candidates() const {
    std::set<std::string> all{".git"};
    for (const auto& start : starts_) all.insert(child_path(start.path, ".git"));
    for (const auto& path : git_paths_) {
      if (last_name(path) == ".git") all.insert(path);
    }
    std::erase_if(all, [&](const std::string& path) { return !can_be_work_tree(parent_path(path)); });
    if (all.size() > max_agent_repositories) {
      fail(ErrorCode::limit_exceeded,
           "the sandbox has over " + std::to_string(max_agent_repositories) + " git repositories in " +
               tracked_.mount.guest,
           "remove some");
    }
    return {all.begin(), all.end()};
  }

  [[nodiscard]] bool can_be_work_tree(const std::string& path) const {
    return !is_git_path(path) && !tracked_.covers(child_path(path, ".git"));
  }

  void follow_git_files(const std::vector<std::string>& names) {
    const auto leaves = mount_.list(&names);
    std::vector<std::string> files;
    for (const auto& [name, entry] : leaves) {
      if (entry.kind == tree::Kind::file && entry.size <= tree::longest_path) files.push_back(name);
    }
    auto texts = mount_.read(files);
    // A folder comes first, since a file elsewhere may lead to it too.
    for (const auto& name : names) {
      if (!leaves.contains(name)) add(parent_path(name), name);
    }
    constexpr std::string_view key = "gitdir:";
    for (const auto& [name, entry] : leaves) {
      if (last_name(name) != ".git") continue;
      const auto target = texts[name].starts_with(key) ? texts[name].substr(key.size()) : entry.target;
      const auto folder = path_in_mount(tracked_, parent_path(name), trim(target));
      if (!folder || trim(target).empty()) continue;
      if (last_name(parent_path(*folder)) == "worktrees") {
        linked_[*folder] = parent_path(name);
      } else {
        add(parent_path(name), *folder);
      }
    }
  }

  // `git rm` and `git submodule deinit` leave a submodule's commits with no `.git` that leads to them.
  void add_modules() {
    std::set<std::string> configs;
    for (const auto& path : git_paths_) {
      const auto folder = module_shown_by(path);
      if (!folder.empty() && !by_folder_.contains(folder)) configs.insert(folder + "/config");
    }
    for (const auto& [name, config] : mount_.read({configs.begin(), configs.end()})) {
      const auto folder = parent_path(name);
      const auto named = config_text_value(config, "worktree");
      auto path = named.empty() ? "" : path_in_mount(tracked_, folder, named).value_or("");
      if (path.empty() || !can_be_work_tree(path)) path = usual_path_of_module(folder);
      if (can_be_work_tree(path) && by_folder_.size() < max_agent_repositories) add(path, folder);
    }
  }

  void add(const std::string& path, const std::string& folder) {
    RepositoryPlace place{.path = path, .git_folder = folder};
    const auto start = std::ranges::find(starts_, path, &StartRepository::path);
    if (start != starts_.end()) place.start = *start;
    const auto inner = git_paths_.lower_bound(folder + "/");
    place.may_be_touched = !is_git_path(folder) || git_paths_.contains(folder) ||
                           (inner != git_paths_.end() && is_at_or_below(*inner, folder));
    by_folder_.emplace(folder, std::move(place));
  }

  const Tracked& tracked_;
  const std::set<std::string>& git_paths_;
  GuestFolder mount_;
  std::vector<StartRepository> starts_;
  std::map<std::string, RepositoryPlace> by_folder_;
  /// The linked work trees, by their own git folders.
  std::map<std::string, std::string> linked_;
};

}  // namespace

std::set<std::string> git_paths_in(const std::vector<tree::Entry>& listing) {
  std::set<std::string> paths;
  for (const auto& entry : listing) {
    if (entry.kind == tree::Kind::removed || !contains(entry.path, ".git")) continue;
    if (last_name(entry.path) == ".git" || !module_shown_by(entry.path).empty()) paths.insert(entry.path);
  }
  return paths;
}

std::vector<RepositoryPlace> find_repositories(client::Client& client, const Tracked& tracked,
                                               const std::set<std::string>& git_paths) {
  std::error_code missing;
  if (std::filesystem::is_regular_file(tracked.mount.host, missing)) return {};
  return RepositoryFinder{client, tracked, git_paths}.find();
}

std::optional<std::string> path_in_mount(const Tracked& tracked, const std::string& folder,
                                         std::string_view target) {
  const std::filesystem::path top = tracked.mount.guest;
  const auto whole = (top / folder / target / "").lexically_normal().parent_path();
  if (contains(target, {"\0", 1}) || !is_within(whole, top)) return std::nullopt;
  auto path = whole == top ? "" : whole.lexically_relative(top).string();
  return tracked.covers(path) ? std::nullopt : std::optional{std::move(path)};
}

std::string config_text_value(std::string_view config, std::string_view key) {
  std::string value;
  for (const auto line : split(config, '\n')) {
    const auto equals = line.find('=');
    if (equals != std::string_view::npos && lower_case(trim(line.substr(0, equals))) == key) {
      value = trim(line.substr(equals + 1));
    }
  }
  std::erase(value, '"');
  return value;
}

}  // namespace sandboxctl::workspace
