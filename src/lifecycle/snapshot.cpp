#include "lifecycle/snapshot.h"

#include <unistd.h>

#include <algorithm>

#include "archive/tar.h"
#include "backend/labels.h"
#include "base/atomic_file.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/rollback.h"
#include "base/text.h"
#include "client/files.h"
#include "client/freeze.h"
#include "client/trees.h"
#include "lifecycle/work/storage.h"
#include "provision/images.h"
#include "wire/config.h"
#include "workspace/start/repositories.h"

namespace sandboxctl::lifecycle {
namespace {

enum class Readers { as_they_are, everyone };

// Puts a tree at `top` in an archive.
class Archiver final : public tree::Receiver {
 public:
  Archiver(archive::TarWriter& tar, std::string top, Readers readers)
      : tar_(tar), top_(std::move(top)), readers_(readers) {}

  void on_entry(const tree::Entry& entry) override {
    if (!entry.is_leaf() && !entry.is_folder()) return;
    // A file first, which takes away what the image has below the mount point.
    if (entry.path.empty()) tar_.add({.path = top_});
    const mode_t leaf_type = entry.kind == tree::Kind::link ? S_IFLNK : S_IFREG;
    const mode_t for_everyone = entry.is_folder() ? 0555U : 0444U;
    tar_.add({.path = child_path(top_, entry.path),
              .mode = (entry.is_folder() ? S_IFDIR : leaf_type) | (entry.mode & 01777U) |
                      (readers_ == Readers::everyone ? for_everyone : 0U),
              .size = entry.kind == tree::Kind::file ? entry.size : 0,
              .target = entry.target,
              .uid = entry.uid,
              .gid = entry.gid,
              .modified = entry.modified.tv_sec});
  }

  void on_content(std::string_view bytes) override { tar_.write(bytes); }

 private:
  archive::TarWriter& tar_;
  std::string top_;
  Readers readers_;
};

// The agent's git folder holds only its own objects, and reads the user's from another mount.
bool has_borrowed_objects(client::Client& client, const Mount& mount) {
  if (mount.mode != MountMode::cow) return false;
  try {
    client::stat_file(client, workspace::borrowed_objects_path(mount), {.user = "0"});
    return true;
  } catch (const FileError& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return false;
  }
}

UniqueFd archive_mounts(const Sandbox::State& box, std::vector<Mount> mounts) {
  const auto& folder = box.context->state.path();
  auto spool = make_spool(folder);
  archive::TarWriter tar{
      [&](std::string_view bytes) { write_all(spool.get(), bytes, "to the state folder"); }};
  std::ranges::sort(mounts, {}, &Mount::guest);
  const auto add = [&](const std::string& path, Readers readers) {
    Archiver archiver{tar, path.substr(1), readers};
    const auto room = std::filesystem::space(folder).available / 2;
    client::read_tree(*box.client, {.path = path, .follow_link = true, .one_mount = true, .max_bytes = room},
                      archiver);
  };
  for (const auto& mount : mounts) {
    add(mount.guest, Readers::as_they_are);
    if (has_borrowed_objects(*box.client, mount))
      add(workspace::borrowed_objects_path(mount), Readers::everyone);
  }
  tar.finish();
  ::lseek(spool.get(), 0, SEEK_SET);
  return spool;
}

// A layer with these files hides all that the image has below the mount points.
std::string files_at_mount_points(std::vector<Mount> mounts) {
  std::string bytes;
  archive::TarWriter tar{[&](std::string_view more) { bytes += more; }};
  // An inner mount point comes first, while its parent is still a folder.
  std::ranges::sort(mounts, std::greater{}, &Mount::guest);
  for (const auto& mount : mounts) tar.add({.path = mount.guest.substr(1)});
  tar.finish();
  return bytes;
}

// prepare.sh may have removed the account that the image runs as, in favour of the agent.
std::string user_in_place_of(const std::string& user, client::Client& client) {
  try {
    if (!user.empty()) client::stat_file(client, "/", {.user = user});
    return {};
  } catch (const UsageError&) {
    return "agent";
  }
}

// It leaves no image unless the freeze has held until the end.
std::string commit_frozen(const Sandbox::State& box, const state::Record& record,
                          const std::string& reference, const client::Freeze& freeze) {
  auto id = commit(box, record, reference);
  Rollback remove{[&] { box.context->clean_up([&] { box.context->backend->release_image(id); }); }};
  freeze.require_held();
  remove.cancel();
  return id;
}

// These names have an instance and an owner of their own, so a sweep removes the images after a kill.
class TempImages {
 public:
  explicit TempImages(const Manager::Context& context) : context_(context) {
    Rollback undo{[this] { remove(); }};
    make_folder(folder_.path());
    // The upper image must go first.
    for (const int level : {2, 1}) folder_.note(state::Shared::image, reference(level));
    undo.cancel();
  }
  TempImages(const TempImages&) = delete;
  TempImages& operator=(const TempImages&) = delete;
  ~TempImages() { remove(); }

  [[nodiscard]] std::string reference(int level) const {
    return "sandboxctl-in-use:" + instance_ + "-" + std::to_string(level);
  }

 private:
  void remove() const noexcept {
    context_.clean_up([this] { context_.remove_remains(instance_); });
  }

  const Manager::Context& context_;
  std::string instance_ = state::new_instance();
  state::SandboxFolder folder_ = context_.state.of(instance_);
  state::OwnerLock owner_lock_ = state::OwnerLock::make(folder_.owner_lock());
};

}  // namespace

void require_files_in_engine(const Manager::Context& context, const std::string& container_id,
                             client::Client& client) {
  auto& images = context.backend->require_images("a snapshot");
  if (!images.may_hide_changes(container_id)) return;
  const auto marker = std::string{wire::install_folder} + "/marker-" + random_hex(8);
  const FileOptions as_root{.user = "0"};
  client::write_file(client, marker, client::source_of(""), as_root);
  const bool is_seen = images.sees_new_file(container_id, marker);
  client::remove_file(client, marker, as_root);
  if (is_seen) return;
  fail(ErrorCode::unsupported,
       "the runtime hides the sandbox's changes from the engine, so an image would lack them",
       "for gVisor, add --overlay2=none to the runtimeArgs of runsc in the engine's daemon.json");
}

backend::CommitRequest commit_request(const Manager::Context& context, const std::string& container_id,
                                      client::Client& client, Identity agent, const backend::Image& image) {
  require_files_in_engine(context, container_id, client);
  return {.env = {{wire::config_variable, ""}},
          .labels = backend::image_labels({agent, client.health().workdir}),
          .user = user_in_place_of(image.user, client)};
}

std::string commit(const Sandbox::State& box, const state::Record& record, const std::string& reference) {
  const auto& context = *box.context;
  const auto id = context.current_id(box.container);
  auto request = commit_request(context, id, *box.client, record.agent, context.image_of(box.container));
  request.reference = reference;
  return context.backend->require_images("a snapshot").commit(id, request);
}

// A commit leaves out the mounts and the volumes, so they are added to its image afterwards.
std::string snapshot(const Sandbox::State& box, const std::string& reference) {
  const auto& context = *box.context;
  auto& images = context.backend->require_images("a snapshot", "take the files with 'sandboxctl cp'");
  if (provision::resolve_image(reference) != reference || contains(reference, "@")) {
    fail(ErrorCode::invalid_argument, in_quotes(reference) + " is an alias or a digest",
         "name the snapshot NAME[:TAG]");
  }
  const auto record = context.require_record(box.container);
  auto mounts = record.spec.mounts;
  std::erase_if(mounts, [](const Mount& mount) { return mount.mode == MountMode::ro; });
  for (const auto& point : volumes_of(record, context.image_of(box.container)))
    mounts.push_back({.guest = point, .mode = MountMode::copy});
  std::optional<client::Freeze> freeze{*box.client};
  if (mounts.empty()) return commit_frozen(box, record, reference, *freeze);

  const auto tar = archive_mounts(box, mounts);
  const TempImages temporary{context};
  auto base = commit_frozen(box, record, temporary.reference(1), *freeze);
  freeze.reset();
  if (context.backend->info().misses_replaced_folders)
    base = images.add_files(base, client::source_of(files_at_mount_points(mounts)), temporary.reference(2),
                            context.emit);
  const auto read_tar = [&](std::span<char> buffer) { return read_or_fail(tar.get(), buffer); };
  return images.add_files(base, read_tar, reference, context.emit);
}

}  // namespace sandboxctl::lifecycle
