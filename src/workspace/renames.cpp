#include "workspace/renames.h"

#include <map>
#include <tuple>
#include <utility>

#include "base/folder.h"
#include "workspace/text_merge.h"

namespace sandboxctl::workspace {
namespace {

bool is_plain_addition(const Edit& edit) {
  return !edit.base && !edit.host && !edit.content.bytes.empty() && edit.renamed_from.empty();
}

// `git apply` refuses a patch that renames a link and puts a folder in its place.
bool can_be_renamed(const Edit& deleted, const HostTree& host) {
  if (deleted.base.mode == Version::link || deleted.host.mode == Version::link) return false;
  return !deleted.conflict || host.size(deleted.path) <= largest_merged_file;
}

void make_rename(Edit& deleted, Edit& added, const HostTree& host) {
  deleted.renamed_to = added.path;
  added.renamed_from = deleted.path;
  if (!std::exchange(deleted.conflict, false)) return;
  added.result = deleted.host;
  added.result_content = Content::of(host.content(deleted.path));
}

}  // namespace

bool is_deletion(const Edit& edit) { return !edit.guest && edit.base && edit.base != unknown_version(); }

// Files that keep their last name are paired first, since many may have the same content.
void pair_renames(Changes& changes) {
  for (const bool needs_same_name : {true, false}) {
    const auto key = [&](const Edit& edit, const Version& version) {
      return std::tuple{version.id, version.mode, needs_same_name ? last_name(edit.path) : ""};
    };
    std::multimap<std::tuple<std::string, std::uint32_t, std::string>, Edit*> deleted;
    for (auto& edit : changes.edits) {
      if (is_deletion(edit) && edit.renamed_to.empty() && can_be_renamed(edit, changes.host))
        deleted.emplace(key(edit, edit.base), &edit);
    }
    for (auto& edit : changes.edits) {
      if (!is_plain_addition(edit)) continue;
      const auto [first, end] = deleted.equal_range(key(edit, edit.guest));
      if (first == end) continue;
      make_rename(*first->second, edit, changes.host);
      deleted.erase(first);
    }
  }
}

}  // namespace sandboxctl::workspace
