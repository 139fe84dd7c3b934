#include "workspace/start/snapshot_builder.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/git/git.h"
#include "workspace/git_config.h"
#include "workspace/start/index_file.h"
#include "workspace/start/outer_patterns.h"
#include "workspace/start/snapshot_git.h"
#include "workspace/start/start_objects.h"
#include "workspace/start/start_refs.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

// What git keeps while a merge, rebase, cherry-pick, revert or bisection is under way.
constexpr std::array operation_files{
    "MERGE_HEAD",   "MERGE_MSG",  "MERGE_MODE",   "MERGE_AUTOSTASH", "AUTO_MERGE",
    "SQUASH_MSG",   "ORIG_HEAD",  "REBASE_HEAD",  "REVERT_HEAD",     "CHERRY_PICK_HEAD",
    "BISECT_START", "BISECT_LOG", "BISECT_TERMS", "BISECT_NAMES",    "BISECT_EXPECTED_REV"};
constexpr std::array operation_folders{"rebase-merge", "rebase-apply", "sequencer"};

// Gives the objects that they name, one to a line.
std::string copy_operation(const GitSource& source, const fs::path& snapshot) {
  std::vector<std::string> paths{operation_files.begin(), operation_files.end()};
  for (const auto* name : operation_folders) {
    const auto folder = open_folder_at(source.own_folder.get(), name);
    if (!folder) continue;
    for (const auto& entry : read_folder(folder.get())) paths.push_back(child_path(name, entry.name));
  }
  std::string ids;
  for (const auto& path : paths) {
    const auto text = read_below(source.own_folder.get(), path);
    if (!text) continue;
    // The message of a pull's merge names its URL.
    write_readable_file(snapshot / path, path.ends_with("_MSG") ? without_logins(*text) : *text);
    for (const auto line : split(*text, '\n')) {
      if (is_object_id(line)) ids.append(line).append("\n");
    }
  }
  return ids;
}

// The index keeps its time, by which git tells the entries that it cannot trust.
void rewrite_index(const fs::path& snapshot, const std::optional<std::string>& content = {}) {
  const auto written = fs::last_write_time(snapshot / "index");
  if (content) write_readable_file(snapshot / "index", *content);
  git_in_snapshot(snapshot, {"update-index", "--no-split-index", "--force-write-index"});
  fs::last_write_time(snapshot / "index", written);
}

// Gives the shared parts of a split index, which join_index() needs.
std::vector<fs::path> copy_index(const GitSource& source, const fs::path& snapshot) {
  std::vector<fs::path> shared;
  const int own = source.own_folder.get();
  if (!copy_regular(own, "index", snapshot / "index")) return shared;
  for (const auto& entry : read_folder(own)) {
    if (entry.name.starts_with("sharedindex.") && copy_regular(own, entry.name, snapshot / entry.name))
      shared.push_back(snapshot / entry.name);
  }
  return shared;
}

void join_index(const fs::path& snapshot, const std::vector<fs::path>& shared) {
  if (!shared.empty()) rewrite_index(snapshot);
  for (const auto& part : shared) fs::remove(part);
}

void take_whole_repository(const GitSource& source, const StartRefs& refs, const fs::path& snapshot,
                           const LinkRules& rules) {
  refs.write(snapshot);
  const auto shared = copy_index(source, snapshot);
  const auto operation = copy_operation(source, snapshot);
  if (const auto shallow = read_below(source.common_folder.get(), "shallow"))
    write_readable_file(snapshot / "shallow", *shallow);
  if (const auto sparse = read_below(source.own_folder.get(), "info/sparse-checkout"))
    write_readable_file(snapshot / "info/sparse-checkout", *sparse);

  // The objects come after all that names them, so that none is missing if the user commits meanwhile.
  if (source.alternates.empty()) {
    link_objects(source, snapshot, rules);
    join_index(snapshot, shared);
  } else {
    borrow_objects(source, snapshot);
    join_index(snapshot, shared);
    pack_reachable_objects(source, snapshot, operation, rules);
  }
  link_lfs_objects(source, snapshot, rules);
}

// Gives whether any entry is left.
bool narrow_index(const fs::path& snapshot, const std::string& prefix) {
  if (!fs::exists(snapshot / "index")) return false;
  std::optional<IndexFile> index{std::in_place, snapshot};
  // Git expands a sparse index, since the snapshot's config does not ask for one.
  if (std::ranges::any_of(index->entries(), [](auto& entry) { return S_ISDIR(entry.mode()); })) {
    rewrite_index(snapshot);
    index.emplace(snapshot);
  }
  rewrite_index(snapshot, index->subtree(prefix));
  return index->has_below(prefix);
}

// Gives nothing if HEAD lacks the folder.
std::string commit_subfolder(const StartRepository& repository) {
  if (repository.host_head.empty()) return {};
  const auto listed = git_in_snapshot(repository.snapshot, {"--literal-pathspecs", "ls-tree", "-d",
                                                            repository.host_head, "--", repository.prefix});
  const auto words = split(std::string_view{listed}.substr(0, listed.find('\t')), ' ');
  if (words.size() != 3 || words[1] != "tree") return {};
  return std::string{
      trim(git_in_snapshot(repository.snapshot,
                           {"-c", "user.name=sandboxctl", "-c", "user.email=start@sandbox.invalid",
                            "commit-tree", std::string{words[2]}},
                           "The folder as it is in commit " + repository.host_head + "\n"))};
}

// Gives whether the index has anything in it.
bool take_subfolder(const GitSource& source, const StartRefs& refs, const StartRepository& repository,
                    const LinkRules& rules) {
  const auto& snapshot = repository.snapshot;
  refs.only_head_at("").write(snapshot);
  borrow_objects(source, snapshot);
  join_index(snapshot, copy_index(source, snapshot));
  const bool has_entries = narrow_index(snapshot, repository.prefix);
  refs.only_head_at(commit_subfolder(repository)).write(snapshot);
  pack_reachable_objects(source, snapshot, "", rules);
  return has_entries;
}

}  // namespace

bool build_snapshot(const GitSource& source, StartRepository& repository, const LinkRules& rules,
                    std::vector<std::string>& warnings) {
  const auto& snapshot = repository.snapshot;
  create_snapshot(snapshot, source.own_value("extensions.objectformat") == "sha256");
  const auto refs = StartRefs::read(source);
  repository.host_head = refs.head_commit();
  const OuterPatterns patterns{source, repository.prefix};
  if (repository.prefix.empty()) {
    take_whole_repository(source, refs, snapshot, rules);
  } else if (!take_subfolder(source, refs, repository, rules) && patterns.ignore_the_folder) {
    return false;
  }
  write_readable_file(snapshot / "info/exclude", patterns.excludes);
  write_readable_file(snapshot / "info/attributes", patterns.overriding_attributes);
  write_readable_file(snapshot / outer_attributes_file, patterns.attributes);
  warnings.insert(warnings.end(), patterns.warnings.begin(), patterns.warnings.end());
  return true;
}

}  // namespace sandboxctl::workspace
