#include "workspace/ignored_files.h"

#include <algorithm>
#include <array>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/capture.h"
#include "workspace/ignore.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::uint64_t largest_gitignore = 1 * MiB, max_gitignore_bytes = 16 * MiB;

bool is_cache_folder(std::string_view name) {
  constexpr std::array known{"node_modules",  "bower_components",
                             "__pycache__",   ".venv",
                             "venv",          ".tox",
                             ".nox",          ".eggs",
                             ".pytest_cache", ".mypy_cache",
                             ".ruff_cache",   ".hypothesis",
                             ".cache",        ".ccache",
                             ".gradle",       ".npm",
                             ".pnpm-store",   ".next",
                             ".nuxt",         ".turbo",
                             ".parcel-cache", ".zig-cache",
                             "CMakeFiles"};
  return std::ranges::count(known, name) > 0;
}

// Cargo and others mark their caches with this file.
bool is_tagged_as_cache(const std::string& folder, const Layer& layer, const HostTree& host) {
  return layer.has_leaf(folder + "/CACHEDIR.TAG") || host.leaf_time(folder + "/CACHEDIR.TAG") != 0;
}

std::map<std::string, std::string> agents_gitignores(const IgnoreInputs& inputs,
                                                     const std::vector<std::string>& paths) {
  std::map<std::string, std::string> texts;
  std::vector<std::string> wanted;
  std::uint64_t size = 0;
  for (const auto& path : paths) {
    if (last_name(path) != ".gitignore") continue;
    const auto found = inputs.layer.entries.find(path);
    if (const auto moved = inputs.layer.moved_files.find(path); moved != inputs.layer.moved_files.end()) {
      if (inputs.host.leaf_time(moved->second) != 0)
        texts[parent_path(path)] = inputs.host.content(moved->second);
    } else if (found != inputs.layer.entries.end() && found->second.kind == tree::Kind::file &&
               found->second.size <= largest_gitignore) {
      size += found->second.size;
      if (size <= max_gitignore_bytes) wanted.push_back(path);
    }
  }
  for (const auto& [path, file] :
       capture(inputs.guest.client, inputs.tracked, wanted, 2 * max_gitignore_bytes))
    texts[parent_path(path)] = file.content.bytes;
  return texts;
}

class Grouper {
 public:
  Grouper(const IgnoreInputs& inputs, IgnoreRules& rules, bool by_agent)
      : inputs_(inputs), rules_(rules), by_agent_(by_agent) {}

  IgnoredFile describe(const std::string& path) {
    auto file = of_folder(parent_path(path));
    if (file.group.empty()) file.group = path;
    return file;
  }

 private:
  const IgnoredFile& of_folder(const std::string& folder) {
    if (const auto known = folders_.find(folder); known != folders_.end()) return known->second;
    if (folder.empty()) return folders_[folder] = {.by_agent = by_agent_};
    auto file = of_folder(parent_path(folder));
    file.is_cache = file.is_cache || is_cache_folder(last_name(folder)) ||
                    is_tagged_as_cache(folder, inputs_.layer, inputs_.host);
    if (file.group.empty() && (file.is_cache || rules_.ignores(folder, true))) file.group = folder + "/";
    return folders_[folder] = std::move(file);
  }

  const IgnoreInputs& inputs_;
  IgnoreRules& rules_;
  bool by_agent_;
  std::map<std::string, IgnoredFile> folders_;
};

}  // namespace

IgnoredFiles find_ignored(const IgnoreInputs& inputs, const std::set<std::string>& paths) {
  IgnoredFiles ignored;
  if (paths.empty()) return ignored;
  IgnoreRules hosts{inputs.host};
  Grouper by_host{inputs, hosts, false};
  std::vector<std::string> rest;
  for (const auto& path : paths) {
    if (hosts.ignores(path, false)) {
      ignored.emplace(path, by_host.describe(path));
    } else {
      rest.push_back(path);
    }
  }
  if (auto texts = agents_gitignores(inputs, rest); !texts.empty()) {
    IgnoreRules agents{inputs.host, std::move(texts)};
    Grouper by_agent{inputs, agents, true};
    for (const auto& path : rest) {
      if (agents.ignores(path, false) && inputs.base.is_absent(path))
        ignored.emplace(path, by_agent.describe(path));
    }
  }

  std::vector<std::string> by_git;
  for (const auto& file : ignored) {
    if (!hosts.excludes(file.first)) by_git.push_back(file.first);
  }
  if (by_git.empty()) return ignored;
  for (const auto& path : inputs.in_agents_index(by_git)) ignored.erase(path);
  return ignored;
}

std::vector<IgnoredPath> group_ignored(const IgnoredFiles& files, const Layer& layer) {
  std::map<std::string, IgnoredPath> groups;
  for (const auto& [path, file] : files) {
    if (!layer.has_leaf(path)) continue;
    auto& group = groups.try_emplace(file.group, IgnoredPath{.path = file.group}).first->second;
    ++group.files;
    group.bytes += layer.entries.at(path).size;
    group.by_agent |= file.by_agent;
  }
  std::vector<IgnoredPath> all;
  all.reserve(groups.size());
  for (auto& group : groups) all.push_back(std::move(group.second));
  return all;
}

}  // namespace sandboxctl::workspace
