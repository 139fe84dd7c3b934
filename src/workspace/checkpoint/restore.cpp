#include "workspace/checkpoint/restore.h"

#include <algorithm>

#include "base/folder.h"
#include "workspace/checkpoint/saved_mount.h"
#include "workspace/shown.h"
#include "workspace/start/repositories.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

// Makes a tree stream of saved entries, which must be in stream order.
class SavedStream {
 public:
  SavedStream(const std::vector<SavedEntry>& entries, const Packs& packs)
      : entries_(entries), packs_(packs) {}

  std::size_t read(std::span<char> buffer) {
    auto room = buffer;
    while (!room.empty()) {
      std::size_t count = 0;
      if (!header_.empty()) {
        count = header_.copy(room.data(), room.size());
        header_.erase(0, count);
      } else if (file_) {
        count = read_or_fail(file_.get(), room);
        if (count == 0) file_.reset();
      } else if (next_ > entries_.size()) {
        break;
      } else {
        begin_next();
      }
      room = room.subspan(count);
    }
    return buffer.size() - room.size();
  }

 private:
  void begin_next() {
    const auto at = next_++;
    header_ = at < entries_.size() ? encode(entries_[at]) : tree::encode({.kind = tree::Kind::end});
    if (at < entries_.size() && entries_[at].kind == tree::Kind::file) file_ = packs_.open(entries_[at]);
  }

  const std::vector<SavedEntry>& entries_;
  const Packs& packs_;
  std::size_t next_ = 0;
  std::string header_;
  UniqueFd file_;
};

void write_entries(client::Client& client, const std::string& path, const std::vector<SavedEntry>& entries,
                   const Packs& packs) {
  SavedStream stream{entries, packs};
  client::write_tree(client, {.path = path, .mirror = true, .keep_owners = true},
                     [&](std::span<char> buffer) { return stream.read(buffer); });
}

bool is_as_saved(const tree::Entry& now, const SavedEntry& saved, const Manifest& head) {
  if (now.kind != saved.kind || now.uid != saved.uid || now.gid != saved.gid) return false;
  if (now.kind != tree::Kind::file) return now.mode == saved.mode && now.target == saved.target;
  const auto* known = head.find(now.path);
  return known != nullptr && known->pack == saved.pack && known->stamp == now.stamp &&
         !now.stamp.ends_with(".0");
}

// Gives the entries that turn the listed tree into the manifest's, with their parents.
std::vector<SavedEntry> differences(const std::vector<tree::Entry>& listing, const Manifest& manifest,
                                    const Manifest& head) {
  std::map<std::string, SavedEntry, tree::StreamOrder> entries;
  const auto add = [&](const SavedEntry& entry) {
    bool is_new = entries.emplace(entry.path, entry).second;
    for (auto path = entry.path; is_new && !path.empty();) {
      path = parent_path(path);
      is_new = entries.emplace(path, *manifest.find(path)).second;
    }
  };
  std::set<std::string_view> alike;
  for (const auto& now : listing) {
    const auto* saved = manifest.find(now.path);
    const auto* parent = manifest.find(parent_path(now.path));
    if (saved != nullptr && is_as_saved(now, *saved, head)) alike.insert(now.path);
    if (saved == nullptr && parent != nullptr && parent->is_folder())
      add({{.kind = tree::Kind::removed, .path = now.path}});
  }
  for (const auto& saved : manifest.entries) {
    if (!alike.contains(saved.path)) add(saved);
  }
  std::vector<SavedEntry> ordered;
  ordered.reserve(entries.size());
  for (auto& entry : entries) ordered.push_back(std::move(entry.second));
  return ordered;
}

Manifest with_stamps(Manifest manifest, const std::vector<tree::Entry>& listing) {
  auto entry = manifest.entries.begin();
  for (const auto& now : listing) {
    entry = std::ranges::lower_bound(entry, manifest.entries.end(), now.path, tree::StreamOrder{},
                                     &tree::Entry::path);
    if (entry != manifest.entries.end() && entry->path == now.path) entry->stamp = now.stamp;
  }
  return manifest;
}

// A new volume has the manifest's files from its layers, but for those that the layers cannot show.
Manifest head_of_layers(const Manifest& manifest, const LowerLayers& layers,
                        std::vector<tree::Entry> listing) {
  for (const auto& missing : layers.missing()) {
    const auto entry =
        std::ranges::lower_bound(listing, missing.path, tree::StreamOrder{}, &tree::Entry::path);
    if (entry != listing.end() && entry->path == missing.path) entry->stamp.clear();
  }
  return with_stamps(manifest, listing);
}

// Gives the manifest with the stamps that its files now have.
Manifest restore_in_place(client::Client& client, const Tracked& tree, const Manifest& manifest,
                          const Packs& packs, const LowerLayers* layers) {
  const auto& path = tree.guest_tree;
  for (const auto& pack : manifest.packs) packs.use(pack);
  auto listing = list_guest_tree(client, tree);
  if (manifest.entries.empty()) {
    if (!listing.empty()) remove_in_guest(client, path);
    return manifest;
  }
  const auto entries = differences(
      listing, manifest, layers != nullptr ? head_of_layers(manifest, *layers, listing) : packs.head(path));
  if (!entries.empty()) write_entries(client, path, entries, packs);
  if (std::ranges::any_of(entries, &SavedEntry::is_leaf)) listing = list_guest_tree(client, tree);
  return with_stamps(manifest, listing);
}

}  // namespace

void restore_volume(client::Client& client, const SavedTree& saved, const Packs& packs,
                    const LowerLayers* layers) {
  packs.set_head(saved.guest_path,
                 restore_in_place(client, track_volume(saved.guest_path), saved.manifest(), packs, layers));
}

MountRestorer::MountRestorer(Tracked source, SavedTree saved, const Packs& packs, Time taken)
    : source_(std::move(source)),
      saved_(std::move(saved)),
      manifest_(saved_.manifest()),
      baseline_(load_baseline(saved_.folder)) {
  if (source_.is_overlay()) layers_.emplace(saved_, packs);
  if (source_.mount.mode != MountMode::rw) allow_for_later_applies(packs, taken);
}

// With the checkpoint's baseline, what was applied since looks like the user's own edit, and so stays. Only
// the agent's own version of such a path could still replace it, so that becomes a conflict.
void MountRestorer::allow_for_later_applies(const Packs& packs, Time taken) {
  const auto latest = load_baseline(source_.state);
  std::optional<SavedMount> saved;
  for (const auto* times : {&latest.applied, &latest.undone}) {
    for (const auto& [path, time] : *times) {
      if (time < taken) continue;
      if (!saved) saved.emplace(source_, saved_, packs);
      if (!baseline_.agreed.contains(path) && !saved->may_have_changed(path)) continue;
      const auto agreed = latest.agreed.find(path);
      if (times == &latest.undone && agreed == latest.agreed.end()) {
        baseline_.forget_agreed(path);
        continue;
      }
      const bool is_known = agreed != latest.agreed.end() &&
                            (times == &latest.undone || agreed->second == version_of(saved->read(path)));
      baseline_.agree(path, is_known ? agreed->second : unknown_version());
    }
  }
  baseline_.applied = latest.applied;
  baseline_.undone = latest.undone;
  baseline_.emptied = latest.emptied;
}

void MountRestorer::share_snapshots(const Packs& packs) {
  if (source_.mount.mode != MountMode::rw) snapshots_pack_ = packs.adopt(snapshots_folder(source_.state));
}

std::vector<std::string> MountRestorer::packs_below() const {
  auto packs = layers_ ? manifest_.packs : std::vector<std::string>{};
  if (layers_) packs.push_back(saved_.layers_pack);
  if (snapshots_pack_) packs.push_back(*snapshots_pack_);
  return packs;
}

void MountRestorer::prepare(const Tracked& target) const {
  fs::create_directories(target.state);
  if (snapshots_pack_) fs::copy_symlink(snapshots_folder(source_.state), snapshots_folder(target.state));
  if (layers_) layers_->add_to(target.state);
}

void MountRestorer::finish(client::Client& client, const Tracked& target, const Packs& packs,
                           const LowerLayers* volume_layers) const {
  if (target.state != source_.state) {
    share_start(source_, target);
    if (const auto agreed = agreed_contents_of(source_.state); fs::exists(agreed))
      fs::copy_file(agreed, agreed_contents_of(target.state));
  }
  forget_shown(target.state);
  if (layers_ && layers_->missing().empty()) {
    save(baseline_, target.state);
    packs.set_head(saved_.guest_path, saved_.manifest_file());
    return;
  }
  if (layers_) write_entries(client, target.mount.guest, layers_->missing(), packs);
  const auto restored = layers_ ? with_stamps(manifest_, list_guest_tree(client, target))
                                : restore_in_place(client, target, manifest_, packs, volume_layers);

  // Each copy has a stamp of its own. One that had been changed gets none, and so stays changed.
  auto baseline = baseline_;
  auto saved_stamps = stamps_of(manifest_.listing(), baseline);
  auto own_stamps = stamps_of(restored.listing(), baseline);
  for (auto* stamps : {&baseline.uploaded, &baseline.agreed_stamps}) {
    for (auto& [path, stamp] : *stamps) stamp = stamp == saved_stamps[path] ? own_stamps[path] : "";
  }
  save(baseline, target.state);
  packs.set_head(saved_.guest_path, restored);
}

}  // namespace sandboxctl::workspace
