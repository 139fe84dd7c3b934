#include "workspace/git/landed_files.h"

#include <algorithm>
#include <map>

#include "base/folder.h"
#include "base/text.h"

namespace sandboxctl::workspace {
namespace {

// The files of a commit that lie in the mount, by their paths there.
class CommitFiles {
 public:
  CommitFiles(const UserRepository& user, const std::string& commit, const std::filesystem::path& root) {
    if (commit.empty()) return;
    for (const auto& row : records_in(user.run({"ls-tree", "-rz", "--full-tree", commit}), '\0')) {
      const auto tab = row.find('\t');
      const auto words = records_in(row.substr(0, tab), ' ');
      const auto whole = user.top() / row.substr(tab + 1);
      if (words.at(1) != "blob" || !is_within(whole, root)) continue;
      files_[whole.lexically_relative(root)] = {parse_integer<std::uint32_t>(words.at(0), 8).value_or(0),
                                                words.at(2)};
    }
  }

  [[nodiscard]] const std::map<std::string, Version>& all() const { return files_; }
  [[nodiscard]] Version at(const std::string& path) const {
    const auto found = files_.find(path);
    return found != files_.end() ? found->second : Version{};
  }

 private:
  std::map<std::string, Version> files_;
};

// A file whose line ends or filter make it differ from its blob never counts as clean, and is merged as a
// file.
class MergeFollower {
 public:
  MergeFollower(const PlannedMerge& merge, MountChanges& mount)
      : user_(merge.user),
        mount_(mount),
        changes_(mount.changes),
        before_(user_, merge.from, changes_.host.root()),
        after_(user_, merge.to, changes_.host.root()),
        agents_(user_, merge.agents_head, changes_.host.root()) {}

  std::vector<std::string> follow() {
    for (const auto* edits : {&changes_.edits, &changes_.alike}) {
      for (const auto& edit : *edits) edited_.insert(edit.path);
    }
    std::ranges::for_each(changes_.edits, [&](Edit& edit) { follow_in(edit); });
    auto unexplained = add_files_of_merge();
    std::ranges::sort(changes_.edits, {}, &Edit::path);
    const auto is_done = [](const Edit& edit) { return !edit.is_pending(); };
    std::ranges::copy_if(changes_.edits, std::back_inserter(changes_.alike), is_done);
    std::erase_if(changes_.edits, is_done);
    unpair_lone_halves();
    return unexplained;
  }

 private:
  void take_merged(Edit& edit) const {
    edit.conflict = false;
    edit.result = after_.at(edit.path);
    edit.result_content = edit.content;
    if (edit.result && edit.result != edit.guest && edit.result != edit.host)
      edit.result_content = Content::of(user_.run({"cat-file", "blob", edit.result.id}));
  }

  // A file that none of the three commits has is not git's, and may be the target of a rename.
  void follow_in(Edit& edit) const {
    const auto& path = edit.path;
    const bool is_gits = before_.at(path) || after_.at(path) || agents_.at(path);
    if (!is_gits || edit.host != before_.at(path) || edit.guest != agents_.at(path)) return;
    // A rename's result holds the user's edits of the old file, which may be uncommitted.
    if (!edit.renamed_from.empty() &&
        changes_.host.version(edit.renamed_from) != before_.at(edit.renamed_from))
      return;
    take_merged(edit);
  }

  std::vector<std::string> add_files_of_merge() {
    std::set<std::string> paths;
    for (const auto* side : {&before_, &after_}) {
      for (const auto& file : side->all()) {
        if (before_.at(file.first) != after_.at(file.first) && !edited_.contains(file.first))
          paths.insert(file.first);
      }
    }
    std::vector<std::string> unexplained;
    for (const auto& path : paths) {
      if (mount_.tracked.covers(path) || mount_.baseline.agreed.contains(path)) continue;
      auto edit = read_host_side(changes_.host, path);
      if (edit.host != before_.at(path)) continue;
      if (after_.at(path) == agents_.at(path)) {
        unexplained.push_back(path);
        continue;
      }
      take_merged(edit);
      edit.base = edit.host;
      edit.guest = edit.result;
      edit.is_agents = false;
      changes_.edits.push_back(std::move(edit));
    }
    return unexplained;
  }

  void unpair_lone_halves() {
    auto& edits = changes_.edits;
    for (auto& edit : edits) {
      for (auto* other : {&edit.renamed_from, &edit.renamed_to}) {
        if (!std::ranges::binary_search(edits, *other, {}, &Edit::path)) other->clear();
      }
    }
  }

  const UserRepository& user_;
  MountChanges& mount_;
  Changes& changes_;
  CommitFiles before_, after_, agents_;
  std::set<std::string> edited_;
};

}  // namespace

std::vector<std::string> follow_merge(const PlannedMerge& merge, MountChanges& mount) {
  return MergeFollower{merge, mount}.follow();
}

}  // namespace sandboxctl::workspace
