#include "workspace/start/start_objects.h"

#include <fcntl.h>

#include <sandboxctl/error.h>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/git_config.h"
#include "workspace/host_tree.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

// Loose objects come first, as git packs an object before it removes it.
bool link_objects_once(int objects, const fs::path& to, const LinkRules& rules) {
  for (const auto& entry : read_folder(objects)) {
    if (entry.name.size() != 2) continue;
    if (const auto loose = open_folder_at(objects, entry.name))
      link_tree(loose.get(), to / entry.name, rules);
  }
  const auto packs = open_folder_at(objects, "pack");
  return !packs || link_tree(packs.get(), to / "pack", rules);
}

std::string small_blobs_of(const fs::path& snapshot) {
  const auto listed = git_in_snapshot(snapshot, {"cat-file", "--batch-all-objects", "--batch-check"});
  std::string ids;
  for (const auto line : split(listed, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() != 3 || words[1] != "blob") continue;
    if (parse_integer<std::size_t>(words[2]) <= LfsReference::largest) ids.append(words[0]).append("\n");
  }
  return ids;
}

std::vector<LfsReference> lfs_references_in(const fs::path& snapshot) {
  const auto blobs =
      git_in_snapshot(snapshot, {"cat-file", "--batch=%(objectsize)"}, small_blobs_of(snapshot));
  std::vector<LfsReference> all;
  for (std::string_view rest = blobs; contains(rest, "\n");) {
    const auto heading = rest.substr(0, rest.find('\n'));
    const auto blob = rest.substr(heading.size() + 1, parse_integer<std::size_t>(heading).value_or(0));
    if (auto reference = LfsReference::parse(blob)) all.push_back(std::move(*reference));
    rest.remove_prefix(std::min(rest.size(), heading.size() + blob.size() + 2));
  }
  return all;
}

void link_named_lfs_objects(const GitSource& source, const fs::path& snapshot, const LinkRules& rules) {
  std::vector<UniqueFd> stores;
  const auto add = [&](const fs::path& git_folder) {
    auto folder = open_file(git_folder, O_PATH);
    if (open_folder_below(folder.get(), "lfs/objects")) stores.push_back(std::move(folder));
  };
  add(source.common);
  for (const auto& objects : source.alternates) add(objects.parent_path());
  if (stores.empty()) return;
  for (const auto& reference : lfs_references_in(snapshot)) {
    for (const auto& store : stores) {
      const auto folder = open_folder_below(store.get(), parent_path(reference.path()));
      if (!folder) continue;
      make_readable_folder(snapshot / parent_path(reference.path()));
      link_or_copy(folder.get(), reference.id, snapshot / reference.path(), rules);
    }
  }
}

}  // namespace

void link_objects(const GitSource& source, const fs::path& snapshot, const LinkRules& rules) {
  const auto objects = open_folder_at(source.common_folder.get(), "objects");
  for (int tries = 0; tries < 5; ++tries) {
    if (link_objects_once(objects.get(), snapshot / "objects", rules)) return;
  }
  fail(ErrorCode::io_error, "its packs keep changing", "start again once 'git gc' has ended");
}

void link_lfs_objects(const GitSource& source, const fs::path& snapshot, const LinkRules& rules) {
  const auto store = open_folder_below(source.common_folder.get(), "lfs/objects");
  if (store) link_tree(store.get(), snapshot / "lfs/objects", rules);
}

void borrow_objects(const GitSource& source, const fs::path& snapshot) {
  write_readable_file(snapshot / alternates_file,
                      quoted_for_git((source.common / "objects").native()) + "\n");
}

void pack_reachable_objects(const GitSource& source, const fs::path& snapshot, const std::string& more,
                            const LinkRules& rules) {
  const bool is_partial = source.is_partial_clone();
  const auto objects = git_in_snapshot(
      snapshot,
      {"rev-list", "--objects", "--ignore-missing", is_partial ? "--missing=allow-any" : "--missing=error",
       "--all", "--reflog", "--indexed-objects", "--stdin"},
      more);
  const auto pack =
      git_in_snapshot(snapshot, {"pack-objects", "-q", "--window=0", "objects/pack/pack"}, objects);
  if (is_partial)
    write_readable_file(snapshot / ("objects/pack/pack-" + std::string{trim(pack)} + ".promisor"), "");
  write_readable_file(snapshot / alternates_file, "");
  link_named_lfs_objects(source, snapshot, rules);
}

}  // namespace sandboxctl::workspace
