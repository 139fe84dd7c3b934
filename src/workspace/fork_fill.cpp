#include "workspace/fork_fill.h"

#include <fcntl.h>

#include "base/atomic_file.h"
#include "client/files.h"
#include "workspace/moved_files.h"
#include "workspace/start/repositories.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

// The host's files are an `rw` parent's files, so its forks start with nothing changed.
Baseline baseline_of(const Tracked& parent) {
  if (parent.mount.mode != MountMode::rw) return load_baseline(parent.state);
  auto baseline = fresh_baseline(parent.mount);
  if (baseline.file_name.empty()) baseline.listing = Listing::take(HostTree{parent.mount.host}, {});
  return baseline;
}

// Writes a stream again, with the marks that the sandbox's own server could not read.
class MarkingWriter final : public tree::Receiver {
 public:
  MarkingWriter(int file, const std::vector<tree::Entry>& marked) : file_(file) {
    for (const auto& entry : marked) {
      if (entry.kind == tree::Kind::opaque_folder) opaque_.insert(entry.path);
    }
  }

  void on_entry(const tree::Entry& entry) override {
    auto marked = entry;
    if (entry.is_folder() && opaque_.contains(entry.path)) marked.kind = tree::Kind::opaque_folder;
    on_content(encode(marked));
  }

  void on_content(std::string_view bytes) override { write_sparse(file_, bytes, "to the state folder"); }

 private:
  int file_;
  std::set<std::string> opaque_;
};

}  // namespace

TreeCopy::TreeCopy(client::Client& client, client::TreeQuery query, const std::vector<tree::Entry>& entries,
                   const fs::path& spool_folder) {
  if (entries.empty()) return;
  spool_ = make_spool(spool_folder);
  std::vector<std::string> paths;
  paths.reserve(entries.size());
  for (const auto& entry : entries) paths.push_back(entry.path);
  query.selection = &paths;
  query.follow_link = true;
  query.max_bytes = fs::space(spool_folder).available / 2;
  MarkingWriter writer{spool_.get(), entries};
  client::read_tree(client, query, writer);
  writer.on_entry({.kind = tree::Kind::end});
}

void TreeCopy::mirror_to(client::Client& client, const std::string& path) const {
  if (!spool_) return;
  const auto reader = open_file(path_of(spool_.get()), O_RDONLY);
  client::write_tree(client, {.path = path, .mirror = true, .keep_owners = true},
                     [&](std::span<char> buffer) { return read_or_fail(reader.get(), buffer); });
}

ForkFill::ForkFill(client::Client& parent_client, const Tracked& parent, const fs::path& spool_folder,
                   const LayerLister& list_with_marks)
    : parent_(parent), baseline_(baseline_of(parent)) {
  read_parent({parent_client, list_with_marks});
  copy_.emplace(parent_client, client::TreeQuery{.path = parent.guest_tree, .as_layer = parent.is_overlay()},
                entries_, spool_folder);
  if (parent.mount.mode == MountMode::rw) baseline_.uploaded = stamps_of(entries_, baseline_);
  if (parent.is_overlay() && has_user_xattrs(parent.state) && fs::exists(parent.mount.host / ".git")) {
    const client::TreeQuery query{.path = parent.mount.guest + "/.git"};
    git_folder_.emplace(parent_client, query, client::list_tree(parent_client, query), spool_folder);
  }
}

void ForkFill::read_parent(const Guest& guest) {
  if (!parent_.is_overlay()) {
    entries_ = list_guest_tree(guest.client, parent_);
    return;
  }
  const HostTree host{parent_.mount.host};
  MergeBase base{parent_, baseline_, host};
  auto layer = read_layer(guest, parent_, baseline_, host, base);
  entries_ = std::move(layer.listing);
  for (const auto& [path, source] : layer.moved_files) {
    if (auto file = read_moved_file(source, host, base)) moved_files_[path] = std::move(*file);
  }
}

// The parent made these, had them applied and deleted them, which leaves no mark in its layer.
void ForkFill::remove_unmarked_deletions(client::Client& client, const Tracked& fork) const {
  const auto parents = stamps_of(entries_, baseline_);
  for (const auto& [path, version] : baseline_.agreed) {
    if (!version || parents.contains(path) || moved_files_.contains(path)) continue;
    try {
      client::remove_file(client, fork.mount.guest + "/" + path, {.user = "0"});
    } catch (const FileError&) {
      continue;  // a mark further up hides it already
    }
  }
}

void ForkFill::finish(client::Client& client, const Tracked& fork) const {
  share_start(parent_, fork);
  if (copy_) copy_->mirror_to(client, fork.mount.guest);
  if (git_folder_) git_folder_->mirror_to(client, fork.mount.guest + "/.git");
  copy_up(client, fork, moved_files_);
  if (fork.is_overlay()) remove_unmarked_deletions(client, fork);

  // Each copy has a stamp of its own. One that the parent had changed gets none, and so stays changed.
  auto baseline = baseline_;
  auto parents = stamps_of(entries_, baseline);
  auto own = stamps_of(list_guest_tree(client, fork), baseline);
  for (auto* stamps : {&baseline.uploaded, &baseline.agreed_stamps}) {
    for (auto& [path, stamp] : *stamps) stamp = stamp == parents[path] ? own[path] : "";
  }
  if (const auto agreed = agreed_contents_of(parent_.state); fs::exists(agreed))
    fs::copy_file(agreed, agreed_contents_of(fork.state));
  save(baseline, fork.state);
}

}  // namespace sandboxctl::workspace
