// The calls of WorkspaceSession that write the work somewhere else than to the mounted folders.
#include <algorithm>

#include "base/atomic_file.h"
#include "base/text.h"
#include "lifecycle/work/session_mount.h"
#include "workspace/apply.h"

namespace sandboxctl::lifecycle {
namespace {

void make_export_folder(const std::filesystem::path& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (!failure && std::filesystem::is_empty(folder, failure)) return;
  fail(ErrorCode::invalid_argument,
       "cannot export to " + folder.string() + ": " + (failure ? failure.message() : "it is not empty"),
       "name a new or empty folder");
}

}  // namespace

Diff WorkspaceSession::export_to(const std::filesystem::path& folder) {
  freeze();
  const auto overview = find({.all = true});
  make_export_folder(folder);
  const auto top = canonical(folder);
  create_directory(top / "files");
  workspace::Changes copies{workspace::HostTree{top / "files"}};
  for (auto& mount : mounts_) {
    for (const auto& edit : mount.files.changes.edits) {
      if (!edit.guest) continue;
      copies.edits.push_back({.path = overview.shown_path(mount.files.changes, edit.path),
                              .result = edit.guest,
                              .result_content = edit.content});
    }
    mount.git.write_bundles(top / ("commits-" + std::to_string(mount.files.tracked.index + 1)));
  }
  freeze_.reset();
  workspace::write_edits(copies);

  auto exported = overview.describe(Detail::names);
  // The patch is the one that diff gives, so a rename keeps both its halves.
  for (auto& mount : mounts_) {
    std::erase_if(mount.files.changes.edits, [](const workspace::Edit& edit) {
      return edit.is_ignored && edit.renamed_from.empty() && edit.renamed_to.empty();
    });
  }
  replace_file(top / "changes.patch", overview.describe(Detail::patch).patch());
  return exported;
}

SavedWork WorkspaceSession::save() {
  SavedWork saved;
  if (access_.tracked().empty()) return saved;
  freeze();
  const auto path = [&](const std::string& ending) {
    return access_.context().state.folder_for_saved_work() /
           (access_.name() + "-" + access_.instance() + ending);
  };
  if (const auto changes = find({}).describe(Detail::patch); !changes.changes.empty()) {
    saved = {.patch = path(".patch"), .root = changes.root};
    replace_file(saved.patch, changes.patch());
  }
  for (auto& mount : mounts_) {
    if (mount.git.unfetched().empty()) continue;
    std::ranges::move(mount.git.write_bundles(path("-" + std::to_string(mount.files.tracked.index + 1))),
                      std::back_inserter(saved.bundles));
  }
  return saved;
}

}  // namespace sandboxctl::lifecycle
