#include "workspace/checkpoint/save.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/capture.h"
#include "workspace/moved_files.h"
#include "workspace/patch.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

// Writes files into a new pack. Where the caller can, a file also gets its owner and mode, so that an overlay
// can take the pack as a layer.
class PackWriter final : public tree::Receiver {
 public:
  PackWriter(const Packs& packs, Manifest& manifest) : packs_(packs), manifest_(manifest) {}

  void on_entry(const tree::Entry& entry) override {
    const auto found =
        std::ranges::lower_bound(manifest_.entries, entry.path, tree::StreamOrder{}, &tree::Entry::path);
    if (entry.kind != tree::Kind::file || found == manifest_.entries.end() || found->path != entry.path ||
        found->kind != tree::Kind::file || !found->pack.empty())
      return;
    saved_ = &*found;
    saved_->size = entry.size;
    file_ = make_file(entry.path);
  }

  void on_content(std::string_view content) override {
    if (file_) write_sparse(file_.get(), content, "the checkpoint to the state folder");
  }

  void on_file_end() override {
    if (!file_) return;
    std::ignore = ::fchown(file_.get(), saved_->uid, saved_->gid);
    ::fchmod(file_.get(), (saved_->mode & 01777U) | (::geteuid() == 0 ? 0U : 0400U));
    ::futimens(file_.get(), std::array{saved_->modified, saved_->modified}.data());
    file_.reset();
    saved_->pack = id;
    bytes += saved_->size;
  }

  const std::string id = Packs::new_id();
  std::uint64_t bytes = 0;

 private:
  UniqueFd make_file(const std::string& path) {
    constexpr int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    if (!top_) {
      packs_.use(id);
      if (path.empty()) return open_file(packs_.files_of(id), flags, 0600);
      make_folder(packs_.files_of(id));
      top_ = open_file(packs_.files_of(id), O_PATH);
    }
    provide_folder(parent_path(path));
    return UniqueFd{
        check(::openat(top_.get(), path.c_str(), flags, 0600), "write the checkpoint to the state folder")};
  }

  void provide_folder(const std::string& path) {
    if (path.empty() || !folders_.insert(path).second) return;
    provide_folder(parent_path(path));
    check(::mkdirat(top_.get(), path.c_str(), 0700), "write the checkpoint to the state folder");
  }

  const Packs& packs_;
  Manifest& manifest_;
  UniqueFd top_, file_;
  std::set<std::string> folders_;
  SavedEntry* saved_ = nullptr;
};

// Where a file system keeps only whole seconds, a stamp proves nothing.
bool is_unchanged(const tree::Entry& entry, const SavedEntry* earlier) {
  return earlier != nullptr && earlier->stamp == entry.stamp && !entry.stamp.ends_with(".0");
}

using FileReader = std::function<void(const std::vector<std::string>& paths, PackWriter&)>;

SaveOutcome save_entries(std::vector<tree::Entry> entries, const SavedTree& saved, const Packs& packs,
                         const FileReader& read) {
  const auto head = packs.head(saved.guest_path);
  Manifest manifest{.packs = head.packs};
  std::vector<std::string> changed;
  for (auto& entry : entries) {
    const auto* earlier = entry.kind == tree::Kind::file ? head.find(entry.path) : nullptr;
    const bool is_kept = is_unchanged(entry, earlier);
    if (entry.kind == tree::Kind::file && !is_kept) changed.push_back(entry.path);
    manifest.entries.push_back({std::move(entry), is_kept ? earlier->pack : ""});
  }
  PackWriter writer{packs, manifest};
  if (!changed.empty()) read(changed, writer);
  // Only the host can have removed a file meanwhile.
  std::erase_if(manifest.entries,
                [](auto& entry) { return entry.kind == tree::Kind::file && entry.pack.empty(); });

  std::set<std::string_view> named;
  for (const auto& entry : manifest.entries) named.insert(entry.pack);
  manifest.packs.push_back(writer.id);
  std::erase_if(manifest.packs, [&](const std::string& pack) { return !named.contains(pack); });
  save(manifest, saved.manifest_file());
  packs.set_head(saved.guest_path, saved.manifest_file());
  return {writer.bytes, manifest.packs};
}

// The sandbox decides how much it sends.
std::uint64_t room_for(const SavedTree& saved) { return fs::space(saved.folder).available / 2; }

// Turns a `cow` mount's layer into one that needs nothing of the host but its files as they are.
class FlatLayer {
 public:
  FlatLayer(const Layer& layer, const Baseline& baseline, const HostTree& host, MergeBase& base) {
    for (auto entry : layer.listing) {
      if (entry.is_folder()) entry.target.clear();
      entries_.emplace_hint(entries_.end(), entry.path, std::move(entry));
    }
    for (const auto& [path, source] : layer.moved_files) {
      if (auto file = read_moved_file(source, host, base)) add_moved_file(path, std::move(*file));
    }
    // The agent made these, had them applied and deleted them, which leaves no mark in its layer.
    for (const auto& [path, version] : baseline.agreed) {
      if (version && !entries_.contains(path) && host.leaf_time(path) != 0 && !layer.hides(path))
        add({.kind = tree::Kind::removed, .path = path});
    }
  }

  [[nodiscard]] std::vector<tree::Entry> entries() const {
    std::vector<tree::Entry> all;
    all.reserve(entries_.size());
    for (const auto& entry : entries_) all.push_back(entry.second);
    return all;
  }

  /// Writes those of the files that the overlay reads from the host, and gives the other paths.
  std::vector<std::string> write_moved_files(std::vector<std::string> paths, PackWriter& writer) const {
    for (const auto& path : paths) {
      if (!moved_.contains(path)) continue;
      writer.on_entry(entries_.at(path));
      writer.on_content(moved_.at(path).bytes);
      writer.on_file_end();
    }
    std::erase_if(paths, [&](const std::string& path) { return moved_.contains(path); });
    return paths;
  }

 private:
  void add(tree::Entry entry) {
    const auto parent = parent_path(entry.path);
    if (!entries_.contains(parent)) add({.kind = tree::Kind::folder, .path = parent, .mode = 0755});
    entry.uid = entries_.at("").uid;
    entry.gid = entries_.at("").gid;
    entry.modified = entries_.at(parent).modified;
    entries_.emplace(entry.path, std::move(entry));
  }

  void add_moved_file(const std::string& path, CapturedFile file) {
    const auto content = file.content.bytes;
    if (file.mode == Version::link)
      return add({.kind = tree::Kind::link, .path = path, .target = std::string{content}});
    add({.path = path, .mode = file.mode & 0777U, .size = content.size(), .stamp = blob_id(content)});
    moved_[path] = std::move(file.content);
  }

  std::map<std::string, tree::Entry, tree::StreamOrder> entries_;
  std::map<std::string, Content> moved_;
};

SaveOutcome save_overlay(const Guest& guest, const Tracked& tracked, const SavedTree& saved,
                         const Packs& packs) {
  const auto baseline = load_baseline(tracked.state);
  const auto host = open_host_tree(tracked, baseline);
  MergeBase base{tracked, baseline, host};
  const FlatLayer layer{read_layer(guest, tracked, baseline, host, base), baseline, host, base};
  return save_entries(layer.entries(), saved, packs, [&](const auto& paths, PackWriter& writer) {
    read_files(guest.client, tracked, layer.write_moved_files(paths, writer), room_for(saved), writer);
  });
}

// The host's files are an `rw` mount's files, so a copy of it starts with nothing changed.
void save_fresh_baseline(const Mount& mount, const std::vector<tree::Entry>& entries,
                         const fs::path& folder) {
  auto baseline = fresh_baseline(mount);
  if (baseline.file_name.empty()) baseline.listing = Listing::take(HostTree{mount.host}, {});
  baseline.uploaded = stamps_of(entries, baseline);
  save(baseline, folder);
}

}  // namespace

SaveOutcome save_volume(client::Client& client, const SavedTree& saved, const Packs& packs) {
  const auto volume = track_volume(saved.guest_path);
  return save_entries(list_guest_tree(client, volume), saved, packs,
                      [&](const auto& paths, PackWriter& writer) {
                        read_files(client, volume, paths, room_for(saved), writer);
                      });
}

SaveOutcome save_mount(const Guest& guest, const Tracked& tracked, const SavedTree& saved,
                       const Packs& packs) {
  if (tracked.mount.mode != MountMode::rw) {
    for (const auto& name : baseline_files) share_file(tracked.state / name, saved.folder / name);
  }
  if (tracked.is_overlay()) return save_overlay(guest, tracked, saved, packs);
  auto entries = list_guest_tree(guest.client, tracked);
  if (tracked.mount.mode == MountMode::rw) save_fresh_baseline(tracked.mount, entries, saved.folder);
  return save_entries(std::move(entries), saved, packs, [&](const auto& paths, PackWriter& writer) {
    read_files(guest.client, tracked, paths, room_for(saved), writer);
  });
}

}  // namespace sandboxctl::workspace
