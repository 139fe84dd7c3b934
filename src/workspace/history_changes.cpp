#include "workspace/history_changes.h"

#include <algorithm>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/blob_store.h"
#include "workspace/renames.h"

namespace sandboxctl::workspace {
namespace {

Content kept_content(const BlobStore& contents, const HistoryEntry& entry, const HistoryFile& file) {
  if (auto content = contents.find(file.kept.id)) return std::move(*content);
  fail(ErrorCode::io_error,
       "the copy of " + in_quotes(printable(file.path)) + " in " + entry.path.string() + " is damaged",
       "name the other paths to apply");
}

}  // namespace

void find_history_changes(const HistoryEntry& entry, const HistoryFolder& folder,
                          const std::vector<std::string>& paths, Changes& changes) {
  const BlobStore contents{entry.contents()};
  for (const auto& file : folder.files) {
    const auto holds_it = [&](const std::string& chosen) { return is_at_or_below(file.path, chosen); };
    if (!paths.empty() && std::ranges::none_of(paths, holds_it)) continue;
    auto edit = read_host_side(changes.host, file.path);
    // Where the host has no file, an undo can put one back and lose nothing.
    edit.base = edit.host || entry.kind != HistoryKind::applied ? file.replacement : Version{};
    edit.guest = file.kept;
    if (file.kept && file.kept != edit.host) edit.content = kept_content(contents, entry, file);
    reconcile(edit, changes.host, edit.base != edit.host ? contents.find(edit.base.id) : std::nullopt);
    if (file.is_guarded) changes.guarded.push_back(changes.host.root() / file.path);
    changes.add(std::move(edit));
  }
  std::ranges::sort(changes.edits, {}, &Edit::path);
  pair_renames(changes);
}

}  // namespace sandboxctl::workspace
