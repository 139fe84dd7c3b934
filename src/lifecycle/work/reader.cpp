#include "lifecycle/work/reader.h"

#include <unistd.h>

#include <algorithm>

#include "backend/labels.h"
#include "base/deadline.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/rollback.h"
#include "base/text.h"
#include "lifecycle/container_request.h"

namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;

fs::path make_empty_lower(const state::SandboxFolder& folder, Identity agent) {
  auto path = folder.path() / "empty";
  if (fs::create_directory(path) && ::geteuid() == 0)
    check(::chown(path.c_str(), agent.uid, agent.gid), "make an empty layer");
  return path;
}

// Only the overlays need the host's files, and the others keep their places in the list as copies of nothing.
// But to read a file of an ended container the engine makes all of its mounts, so they must exist.
workspace::Attachments attach_stored_work(const StoredWork& stored, const state::SandboxFolder& folder) {
  const auto& record = stored.record;
  auto spec = record.spec;
  for (auto& mount : spec.mounts) {
    if (mount.mode == MountMode::cow) {
      if (!fs::is_directory(mount.host)) mount.host = make_empty_lower(folder, record.agent);
    } else if (mount.mode == MountMode::copy || stored.single_files.empty() || !fs::exists(mount.host)) {
      mount = {.host = folder.path() / "none", .guest = mount.guest, .mode = MountMode::copy};
    } else {
      mount.mode = MountMode::ro;
    }
  }
  auto mounts = workspace::attach(spec, record.agent, folder.mounts());
  for (const auto& [point, name] : record.volumes)
    mounts.volumes.push_back({.target = point, .name = name, .starts_empty = true});
  return mounts;
}

}  // namespace

std::string reader_name(const std::string& instance) { return backend::temp_container_name(instance); }

std::unique_ptr<Reader> Reader::of_mounts(const Manager::Context& context, const std::string& instance,
                                          const StoredWork& stored) {
  const auto folder = context.state.of(instance);
  const Rollback unmount_idmaps{[&] { workspace::clear_idmap_dir(folder.mounts().idmap_dir); }};
  auto reader = std::make_unique<Reader>(context, reader_name(instance), stored.record);
  reader->start(attach_stored_work(stored, folder),
                {stored.container_id, stored.single_files, folder.path()});
  return reader;
}

std::unique_ptr<Reader> Reader::of_layers(const Manager::Context& context, const std::string& instance,
                                          const state::Record& record) {
  workspace::Attachments mounts;
  for (const auto& tracked : tracked_mounts_of(record, context.state.of(instance))) {
    if (!tracked.is_overlay()) continue;
    mounts.binds.push_back({tracked.state / "upper", tracked.guest_tree, true});
    mounts.mount_identities[tracked.guest_tree] = file_identity(tracked.state / "upper");
  }
  auto reader = std::make_unique<Reader>(context, reader_name(instance), record);
  reader->start(std::move(mounts), {});
  return reader;
}

Reader::Reader(const Manager::Context& context, std::string name, state::Record record)
    : context_(context),
      record_(std::move(record)),
      instance_(state::new_instance()),
      folder_(context.state.of(instance_)),
      owner_lock_(state::OwnerLock::make(folder_.owner_lock())),
      container_{.name = std::move(name), .labels = backend::instance_labels(instance_, context.state.id())} {
  record_.token = random_hex(32);
}

Reader::~Reader() {
  if (lease_) lease_->end();
  context_.clean_up([this] {
    // A launch that failed may have left a container.
    if (container_.id.empty()) {
      context_.backend->remove_named(container_.name);
    } else {
      context_.backend->remove(container_.id);
    }
    context_.remove_remains(instance_);
  });
}

// The tunnel is slower, but it works when the state folder's disk is full.
bool Reader::make_control_dir() try {
  if (record_.route != Route::socket || !context_.backend->local_path()) return false;
  folder_.create("none");
  return true;
} catch (const FileError&) {
  return false;
}

void Reader::launch(workspace::Attachments mounts, const backend::EndedFiles& files) {
  auto& backend = *context_.backend;
  auto& spec = record_.spec;
  spec.route = record_.route = make_control_dir() ? Route::socket : Route::tunnel;
  backend::Launch launch{
      .spec = spec,
      .folder = folder_,
      .steps = {spec.name, context_.emit, {}},
      .token = record_.token,
      .container = {.name = container_.name,
                    .labels = container_.labels,
                    .binds = std::move(mounts.binds),
                    .volumes = std::move(mounts.volumes),
                    .host_files = use_of_host_files(spec),
                    .file_user = record_.agent,
                    .network = "none",
                    .pids = 64,
                    .auto_remove = true},
      .server = {.agent_is_root = spec.root,
                 .overlays = overlay_points(spec),
                 .awaits_settings = true,
                 .mount_identities = std::move(mounts.mount_identities),
                 .lifetime = lifetime_of({.start_timeout = spec.start_timeout}, folder_, backend)}};
  // Only this capability shows an overlay's `trusted.` attributes.
  if (!launch.server.overlays.empty()) launch.container.cap_add = {"SYS_ADMIN"};
  backend.remove_named(container_.name);
  container_.id = backend.launch_reader(std::move(launch), files);
}

void Reader::start(workspace::Attachments mounts, const backend::EndedFiles& files) {
  launch(std::move(mounts), files);
  client_ = context_.connect(
      {.id = container_.id, .name = backend::container_name(record_.spec.name), .labels = container_.labels},
      record_);
  wire::Health health;
  poll_until(Deadline{std::chrono::minutes{1}}, [&] {
    try {
      health = client_->health();
      return health.ready;
    } catch (const SandboxError&) {
      const auto now = context_.backend->find(container_.id);
      return !now || has_ended(*now);
    }
  });
  if (!health.ready || !health.foreign_mounts.empty()) {
    fail(ErrorCode::start_failed,
         "the container that reads the work of " + in_quotes(record_.spec.name) +
             (health.ready ? " sees other files than this machine has" : " did not get ready"),
         "the work is kept; run 'sandboxctl doctor', and try again");
  }
  if (health.needs_lease) lease_ = std::make_unique<client::Lease>(client_);
}

}  // namespace sandboxctl::lifecycle
