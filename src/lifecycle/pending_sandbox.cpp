#include "lifecycle/pending_sandbox.h"

#include <unistd.h>

#include "backend/labels.h"
#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "lifecycle/checkpoint/restorer.h"
#include "lifecycle/checkpoint/rollback.h"
#include "lifecycle/container_request.h"
#include "lifecycle/gateway/admission.h"
#include "lifecycle/gateway/process.h"
#include "lifecycle/work/storage.h"
#include "provision/installer.h"
#include "spec/resolve.h"

namespace sandboxctl::lifecycle {

void StartRequest::read_policy() {
  if (!spec::has_policy(spec)) return;
  gateway = plan_for(spec);
  gateway->seed = random_hex(32);
  admit(spec, *gateway);
}

PendingSandbox::PendingSandbox(StartRequest asked, std::string own_instance,
                               std::optional<state::OwnerLock> owner_lock)
    : request(std::move(asked)),
      instance(std::move(own_instance)),
      folder(request.context->state.of(instance)),
      owner_lock_(std::move(owner_lock)) {}

// If this fails the owner lock stays, for a later sweep to find.
PendingSandbox::~PendingSandbox() {
  lease_.reset();
  fills_.clear();
  workspace::clear_idmap_dir(folder.mounts().idmap_dir);
  if (!owner_lock_) return;
  const auto& context = *request.context;
  context.clean_up([&] {
    // A launch that failed may have left a container. The name alone could be someone else's.
    const auto made = container.id.empty() ? context.backend->find(container.name) : container;
    if (made && instance_of(*made) == instance) context.backend->remove(made->id);
    context.remove_remains(instance);
  });
}

void PendingSandbox::begin_fills() {
  git_defaults_.emplace(request.spec.mounts);
  for (auto& tracked : tracked_mounts_of(record, folder)) fills_.emplace_back(std::move(tracked));
}

// The hooks come first, since the lease shares the client.
void PendingSandbox::claim() {
  await_rollbacks(request.context, container, *client);
  if (request.gateway) keep_gateway_alive(request.context, container, *client);
  if (health.needs_lease) request.step("lease", [&] { lease_ = std::make_unique<client::Lease>(client); });
}

void PendingSandbox::fill() {
  if (std::exchange(is_filled_, true)) return;
  if (!request.continued) claim();
  if (request.restorer != nullptr || !fills_.empty()) request.step("fill", [&] { fill_mounts(); });
  if (git_defaults_) git_defaults_->give(*client);
}

void PendingSandbox::set_up() {
  const auto& spec = request.spec;
  const bool is_restored = request.restorer != nullptr;
  fill();
  if (const auto& plan = request.gateway) request.step("gateway", [&] { apply_policy(*this, *plan); });
  if (is_restored || needs_settings(spec)) request.step("settings", [&] { send_settings(); });
  // The engine has needed these mounts only for the launch. Their removal is slow, and now overlaps the start
  // of the shell.
  workspace::clear_idmap_dir(folder.mounts().idmap_dir);
  request.step("check", [&] { check_workdir(); });
  warn_of_closed_folders();
  if (request.on_configured) request.on_configured();
  if (!spec.init.empty())
    request.step("init", [&] { client->run({.timeout = spec.start_timeout}, {.stop = request.stop}); });
  if (spec.run_entrypoint) request.step("entrypoint", [&] { run_entrypoint(*client, request.base.image); });
  if (!is_restored && !spec.tools.empty()) request.step("tools", [&] { set_up_tools(); });
}

std::unique_ptr<Sandbox::State> PendingSandbox::hand_over() {
  const auto& spec = request.spec;
  folder.save(record);
  for (const auto& warning : record.warnings) request.context->emit(EventLevel::warning, printable(warning));
  auto state = std::make_unique<Sandbox::State>(request.context, spec.name, container, client);
  state->owner = ::getpid();
  state->lease = std::move(lease_);
  if (auto owner_lock = std::exchange(owner_lock_, std::nullopt))
    state->owner_lock.emplace(std::move(*owner_lock));
  return state;
}

void PendingSandbox::move_to_slot(const std::filesystem::path& slot) {
  check(::rename(folder.owner_lock().c_str(), slot.c_str()), "put a sandbox into its pool");
  owner_lock_.reset();
}

void PendingSandbox::fill_mounts() {
  if (const auto* restorer = request.restorer) {
    restorer->restore_volumes(*client, folder);
    restorer->restore_mounts(*client, record, folder);
    restorer->restore_sessions(*client, request.gateway ? request.gateway->seed : "");
  }
  for (auto& fill : fills_) {
    for (const auto& line : fill.finish(*client, request.stop))
      request.context->emit(EventLevel::progress, "the agent does not get " + line);
    for (const auto& note : fill.git_folders().notes()) request.context->emit(EventLevel::progress, note);
    for (const auto& warning : fill.git_folders().warnings()) record.warnings.push_back(warning);
  }
}

void PendingSandbox::send_settings() {
  const auto& spec = request.spec;
  client->set_settings({spec.env, spec.init});
  if (!spec.workdir.empty()) health = client->health(request.stop);
}

void PendingSandbox::check_workdir() const {
  const auto& workdir = request.spec.workdir;
  if (workdir.empty() || health.workdir == workdir) return;
  fail(ErrorCode::invalid_argument, "the agent cannot enter " + in_quotes(workdir),
       "give --workdir a folder that is open to it; one inside a mount must exist");
}

void PendingSandbox::warn_of_closed_folders() {
  const auto& spec = request.spec;
  auto closed = health.closed_folders;
  // The user chose these, and the server looked at a mount before it was filled.
  std::erase_if(closed, [&](const std::string& path) {
    return path == spec.workdir || std::ranges::any_of(spec.mounts, [&](const Mount& mount) {
             return workspace::is_within(path, mount.guest) || workspace::is_within(mount.guest, path);
           });
  });
  std::vector<std::string> troubles;
  if (std::erase(closed, health.workdir) > 0)
    troubles.push_back("write to the image's working folder " + health.workdir);
  if (!closed.empty()) troubles.push_back("run the programs in " + join(closed, ", "));
  if (troubles.empty()) return;
  record.warnings.push_back("the agent is not root, and cannot " + join(troubles, ", nor ").substr(0, KiB) +
                            "; --root gives it the image as it is");
}

void PendingSandbox::set_up_tools() const {
  const provision::Installer installer{*client, request.context->emit, request.stop};
  for (const auto& tool : request.spec.tools) installer.set_up(tool, record.agent.gid);
}

void run_entrypoint(client::Client& client, const backend::Image& image) {
  auto argv = image.entrypoint;
  argv.insert(argv.end(), image.command.begin(), image.command.end());
  if (argv.empty()) {
    fail(ErrorCode::invalid_argument, "the image has no ENTRYPOINT or CMD", "leave out --run-entrypoint");
  }
  const wire::CommandRequest command{.kind = wire::CommandKind::exec,
                                     .argv = argv,
                                     .user = image.user.empty() ? "0" : image.user,
                                     .cwd = image.workdir.empty() ? "/" : image.workdir,
                                     .log_output = true};
  client.spawn(command);
}

}  // namespace sandboxctl::lifecycle
