#include "workspace/shared_layer.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/fd.h"
#include "base/folder.h"
#include "base/text.h"

namespace sandboxctl::workspace {
namespace {

// Tells whether the shared layers hide the host's folder at `path`.
bool hides_hosts(const Manifest& shared, std::string path) {
  for (; !path.empty(); path = parent_path(path)) {
    if (const auto* entry = shared.find(path); entry != nullptr && entry->kind != tree::Kind::folder)
      return true;
  }
  return false;
}

// Gives the folder of the lower layers that an upper folder is merged with, if any.
std::optional<std::string> source_of(const tree::Entry& folder,
                                     const std::map<std::string, std::string>& sources) {
  if (folder.path.empty()) return "";
  if (folder.kind == tree::Kind::opaque_folder) return std::nullopt;
  if (folder.target.starts_with('/')) return folder.target.substr(1);
  const auto parent = sources.find(parent_path(folder.path));
  if (parent == sources.end()) return std::nullopt;
  return child_path(parent->second, folder.target.empty() ? last_name(folder.path) : folder.target);
}

// Adds what the shared layers have below `source`, and the upper layer has not replaced below `path`.
void add_shared(const Manifest& shared, const std::string& source, const std::string& path,
                const std::set<std::string>& in_upper, std::vector<tree::Entry>& flat) {
  const auto& entries = shared.entries;
  auto child = std::ranges::upper_bound(entries, source, tree::StreamOrder{}, &tree::Entry::path);
  while (child != entries.end() && is_at_or_below(child->path, source)) {
    const auto end = std::partition_point(child, entries.end(),
                                          [&](auto& one) { return is_at_or_below(one.path, child->path); });
    if (!in_upper.contains(child_path(path, last_name(child->path)))) {
      for (auto entry = child; entry != end; ++entry)
        flat.emplace_back(*entry).path =
            child_path(path, entry->path.substr(source.empty() ? 0 : source.size() + 1));
    }
    child = end;
  }
}

}  // namespace

std::vector<std::filesystem::path> shared_lowers(const std::filesystem::path& mount_state) {
  const auto text = read_whole_file(mount_state / shared_lowers_name);
  if (!text) return {};
  const auto paths = split(*text, '\0');
  return {paths.begin(), paths.end()};
}

Manifest shared_listing(const std::filesystem::path& mount_state) {
  const auto file = mount_state / shared_listing_name;
  return exists(file) ? load_manifest(file) : Manifest{};
}

std::vector<tree::Entry> flatten(std::vector<tree::Entry> upper, const Manifest& shared) {
  if (shared.entries.empty()) return upper;
  std::set<std::string> in_upper;
  std::map<std::string, std::string> sources;
  for (auto& entry : upper) {
    in_upper.insert(entry.path);
    const auto source = entry.is_folder() ? source_of(entry, sources) : std::nullopt;
    if (!source) continue;
    sources[entry.path] = *source;
    if (hides_hosts(shared, *source)) {
      entry.kind = tree::Kind::opaque_folder;
      entry.target.clear();
    } else if (!entry.target.empty()) {
      entry.target = "/" + *source;
    }
  }
  for (const auto& [path, source] : sources) add_shared(shared, source, path, in_upper, upper);
  std::ranges::sort(upper, tree::StreamOrder{}, &tree::Entry::path);
  return upper;
}

}  // namespace sandboxctl::workspace
