#include "lifecycle/checkpoint/commits.h"

#include <fcntl.h>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/git/git_work.h"
#include "workspace/git/user_repository.h"

namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;

constexpr auto bundle_stem = "commits";

bool has_more_objects(const workspace::SavedTree& now, const workspace::SavedTree& target) {
  const auto others = target.manifest();
  return std::ranges::any_of(now.manifest().entries, [&](const workspace::SavedEntry& entry) {
    return entry.is_leaf() && contains(entry.path, "/objects/") && workspace::is_git_path(entry.path) &&
           others.find(entry.path) == nullptr;
  });
}

// A bundle of an inner repository never counts as fetched, which costs only a needless file.
bool is_fetched(const fs::path& bundle, const fs::path& host) try {
  const auto user = workspace::UserRepository::at(host);
  if (!user) return false;
  workspace::ObjectIds tips;
  for (const auto& line : workspace::records_in(user->run({"bundle", "list-heads", bundle})))
    tips.insert(line.substr(0, line.find(' ')));
  return user->reached_among(tips) == tips;
} catch (const Error&) {
  return false;
}

}  // namespace

void bundle_replaced_commits(LockedSandbox& box, const Checkpoint& now, const Checkpoint& target) {
  if (box.record.spec.discard_work) return;
  for (const auto& mount : box.work.tracked()) {
    const auto& tree = now.mounts.at(mount.index);
    if (!has_more_objects(tree, target.mounts.at(mount.index))) continue;
    try {
      workspace::GitWork{box.client(), mount, list_guest_tree(box.client(), mount)}.write_bundles(
          tree.folder / bundle_stem);
    } catch (const Error& error) {
      box.context.emit(EventLevel::warning, "the commits in the checkpoint " + now.info.label +
                                                " will go with the sandbox: " + error.what());
    }
  }
}

std::vector<fs::path> keep_bundles(const Checkpoint& checkpoint, const std::function<std::string()>& stem) {
  std::vector<fs::path> kept;
  for (const auto& [index, tree] : checkpoint.mounts) {
    for (const auto& file : read_folder(open_file(tree.folder, O_RDONLY | O_DIRECTORY).get())) {
      auto from = tree.folder / file.name;
      if (from.extension() != ".bundle" || is_fetched(from, checkpoint.record.spec.mounts.at(index).host))
        continue;
      fs::path to = stem() + "-" + std::to_string(kept.size() + 1) + ".bundle";
      fs::rename(from, kept.emplace_back(to));
      if (exists(from.replace_extension(".lfs"))) fs::rename(from, to.replace_extension(".lfs"));
    }
  }
  return kept;
}

}  // namespace sandboxctl::lifecycle
