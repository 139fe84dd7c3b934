#include "lifecycle/context.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "backend/labels.h"
#include "base/environment.h"
#include "base/folder.h"
#include "base/text.h"
#include "client/routes.h"
#include "lifecycle/checkpoint/rollback.h"
#include "lifecycle/checkpoint/store.h"
#include "lifecycle/gateway/plan.h"
#include "lifecycle/group/sidecars.h"
#include "lifecycle/resume.h"
#include "lifecycle/work/reader.h"
#include "lifecycle/work/saved.h"
#include "lifecycle/work/storage.h"
#include "wire/config.h"

namespace sandboxctl {
namespace {

// Our own processes do not keep the caller's folder.
std::string with_absolute_paths(std::string_view list) {
  std::vector<std::string> paths;
  for (const auto path : split(list, ':')) {
    if (!path.empty()) paths.push_back(std::filesystem::absolute(path));
  }
  return join(paths, ":");
}

// Root in the sandbox may have left files that only root can remove.
void remove_folder(const Manager::Context& context, const state::SandboxFolder& folder) {
  try {
    folder.remove();
    return;
  } catch (const FileError& error) {
    if (error.code() != ErrorCode::permission_denied || !context.backend->features().mounts_host_files) throw;
  }
  context.backend->empty_as_root(folder.path(), context.emit);
  folder.remove();
}

// The engine lets go of a volume a moment after its container has gone.
void remove_volume(backend::Backend& backend, const std::string& name, const std::string& instance) {
  const auto try_once = [&] {
    return backend.remove_volume(name) || !lifecycle::is_work_volume(name, instance);
  };
  if (poll_until(Deadline{std::chrono::seconds{10}}, try_once)) return;
  fail(ErrorCode::engine_error, "another container uses the volume " + name,
       "remove that container, and run: sandboxctl gc");
}

void await_all_rollbacks(const Manager::Context& context) {
  for (const auto& instance : context.state.instances())
    lifecycle::await_rollback(context, context.state.of(instance));
}

}  // namespace

std::shared_ptr<const Manager::Context> Manager::Context::without_events() const {
  auto quiet = std::make_shared<Context>(*this);
  quiet->emit = [](EventLevel, std::string_view) {};
  return quiet;
}

std::optional<std::filesystem::path> Manager::Context::installed_program(
    const std::filesystem::path& named) const {
  namespace fs = std::filesystem;
  const auto& wanted = named.empty() ? named_program : named;
  std::vector<fs::path> choices{wanted};
  if (wanted.empty()) {
    choices = {fs::read_symlink("/proc/self/exe").replace_filename("sandboxctl")};
    const auto path = variable("PATH").value_or("");
    for (const fs::path folder : split(path, ':')) {
      if (folder.is_absolute()) choices.push_back(folder / "sandboxctl");
    }
  }
  for (const auto& choice : choices) {
    if (::access(choice.c_str(), X_OK) == 0 && is_regular_file(choice)) return absolute(choice);
  }
  return std::nullopt;
}

std::filesystem::path Manager::Context::find_program(const std::filesystem::path& named) const {
  if (auto program = installed_program(named)) return std::move(*program);
  const auto& wanted = named.empty() ? named_program : named;
  fail(ErrorCode::not_found,
       "pools and policies need the sandboxctl program, which is not " +
           (wanted.empty() ? "on PATH" : "at " + wanted.string()),
       "install it, or name it in the manager's options");
}

Subprocess Manager::Context::own_process(const std::filesystem::path& program,
                                         std::vector<std::string> arguments) const {
  Subprocess process{.argv = std::move(arguments), .env = own_environment()};
  process.argv.insert(process.argv.begin(), program);
  if (!named_engine.empty()) process.argv.insert(process.argv.end(), {"--engine", named_engine});
  const auto set = [&](const std::string& name, const std::string& value) {
    std::erase_if(process.env, [&](const std::string& entry) { return entry.starts_with(name + "="); });
    process.env.push_back(name + "=" + value);
  };
  set("SANDBOXCTL_STATE_DIR", state.path());
  if (const auto files = variable("KUBECONFIG")) set("KUBECONFIG", with_absolute_paths(*files));
  return process;
}

bool Manager::Context::is_engine_of(const state::Record& record) const {
  constexpr std::string_view scheme = "unix://";
  if (record.engine == backend->address()) return true;
  const auto socket = backend->local_path();
  return socket && record.engine.starts_with(scheme) && !file_identity(*socket).empty() &&
         file_identity(record.engine.substr(scheme.size())) == file_identity(*socket);
}

// Any container that is made from a snapshot or a prepared image has the label too. The folders are read
// first, since a container is older than its record.
std::vector<backend::Container> Manager::Context::list() const {
  await_all_rollbacks(*this);
  auto all_saved = lifecycle::saved_containers(*this);
  auto containers = backend->list(backend::format_label);
  std::erase_if(containers, std::not_fn(backend::is_ours));
  std::set<std::optional<std::string>> instances;
  for (const auto& container : containers) {
    if (!is_mount_holder(container)) instances.insert(instance_of(container));
  }
  for (auto& saved : all_saved) {
    if (instances.insert(instance_of(saved)).second) containers.push_back(std::move(saved));
  }
  std::erase_if(containers, [&](const backend::Container& one) {
    return (is_mount_holder(one) && instances.contains(instance_of(one))) || is_sidecar(one) ||
           folder_of(one).phase() == state::Phase::pooled;
  });
  return containers;
}

backend::Container Manager::Context::find(const std::string& name) const {
  wire::validate_name(name, "sandbox name");
  auto container = backend->find(backend::container_name(name));
  // A sandbox has no container in the middle of a rollback, which may also have ended just now.
  if (!container) await_all_rollbacks(*this);
  if (!container || lifecycle::await_rollback(*this, folder_of(*container)))
    container = backend->find(backend::container_name(name));
  if (container && is_ours(*container)) return std::move(*container);
  for (auto& saved : lifecycle::saved_containers(*this)) {
    if (saved.name == backend::container_name(name)) return std::move(saved);
  }
  for (auto& mount_holder : backend->list(backend::holder_label + ("=" + name))) {
    if (is_mount_holder(mount_holder) && !lifecycle::SavedNotes{folder_of(mount_holder)}.is_renamed())
      return std::move(mount_holder);
  }
  fail(ErrorCode::sandbox_not_found, "there is no sandbox " + in_quotes(name),
       "list them with: sandboxctl ls");
}

std::string Manager::Context::current_id(const backend::Container& container) const {
  return folder_of(container).current_container(container.id);
}

backend::Container Manager::Context::find_again(const backend::Container& container) const {
  if (auto now = backend->find(current_id(container))) return std::move(*now);
  fail(ErrorCode::sandbox_dead, "the sandbox " + in_quotes(describe(container).name) + " is gone",
       "start another");
}

backend::Image Manager::Context::image_of(const backend::Container& container) const {
  if (auto image = backend->require_images("reading a sandbox's image").find(find_again(container).image))
    return std::move(*image);
  fail(ErrorCode::image_not_found, "the sandbox's image has been removed",
       "take the files with 'sandboxctl cp'");
}

state::SandboxFolder Manager::Context::folder_of(const backend::Container& container) const {
  return state.of(instance_of(container).value_or("none"));
}

state::Record Manager::Context::require_record(const backend::Container& container) const {
  if (auto record = folder_of(container).load()) return std::move(*record);
  if (folder_of(container).has_record()) {
    fail(ErrorCode::unsupported,
         "the record in " + folder_of(container).path().string() +
             " is damaged, or of a newer format than this sandboxctl knows",
         "use the sandboxctl that started the sandbox, or a newer one");
  }
  fail(ErrorCode::unsupported,
       "the state folder " + state.path().string() + " has no record of " +
           in_quotes(describe(container).name),
       "do this as the user who started it, with the same SANDBOXCTL_STATE_DIR");
}

state::Record Manager::Context::record_of(const backend::Container& container) const {
  return folder_of(container).load().value_or(state::Record{});
}

SandboxInfo Manager::Context::summarise(const backend::Container& container) const {
  auto info = describe(container);
  info.state = lifecycle::state_told_by_server(*this, container).value_or(info.state);
  info.gateway = lifecycle::GatewayFolder{folder_of(container)}.state();
  if (has_tracked_mounts(container)) lifecycle::describe_work(folder_of(container), container, info);
  return info;
}

SandboxInfo Manager::Context::inspect(const backend::Container& container) const {
  auto info = summarise(container);
  auto record = record_of(container);
  info.route = record.route;
  // The label of one from a pool names the folder that the pool was filled with.
  if (!record.spec.mounts.empty()) info.mounts = std::move(record.spec.mounts);
  info.warnings = std::move(record.warnings);
  info.distribution = std::move(record.distribution);
  info.image_user = std::move(record.image_user);
  info.landlock_abi = record.landlock_abi;
  info.tools = std::move(record.spec.tools);
  lifecycle::describe_services(*this, container, info);
  if (record.route == Route::tunnel || container.state == backend::ContainerState::saved) return info;

  info.token = std::move(record.token);
  if (record.route == Route::socket) {
    info.endpoint = "unix://" + client::socket_in(folder_of(container).control_dir()).string();
  } else if (container.server_port() != 0) {
    info.endpoint = "http://127.0.0.1:" + std::to_string(container.server_port());
  }
  return info;
}

std::shared_ptr<client::Client> Manager::Context::connect(const backend::Container& container,
                                                          const state::Record& record) const {
  const auto folder = folder_of(container);
  auto client = backend->connect(container, {record.route, record.token, folder.control_dir(), folder});
  if (record.is_resumable)
    client->hint_when_dead("bring it back with 'sandboxctl resume " + describe(container).name + "'");
  return client;
}

// The container goes first, so that nothing can change the control directory while it is being removed.
void Manager::Context::remove(const backend::Container& container) const {
  backend->remove(current_id(container));
  const auto instance = instance_of(container);
  if (!instance) return;
  // A rollback that was killed may have made a container which the record does not name.
  if (exists(folder_of(container).rollback_plan())) {
    for (const auto& made : backend->list(backend::instance_label + ("=" + *instance))) {
      if (is_ours(made)) backend->remove(made.id);
    }
  }
  if (backend->features().keeps_ended_files && has_tracked_mounts(container))
    backend->remove(backend::mount_holder_name(*instance));
  // Only the container can name the volumes of a sandbox that has no folder here.
  for (const auto& volume :
       exists(folder_of(container).path()) ? backend::VolumeNames{} : container.volumes) {
    if (lifecycle::is_work_volume(volume.second, *instance))
      remove_volume(*backend, volume.second, *instance);
  }
  remove_remains(*instance);
}

void Manager::Context::remove_remains(const std::string& instance) const {
  const auto folder = state.of(instance);
  const auto record = folder.load().value_or(state::Record{});
  folder.mark_dropped();
  lifecycle::remove_sidecars(*this, folder);
  if (std::ranges::any_of(record.spec.mounts, workspace::is_tracked))
    backend->remove_named(lifecycle::reader_name(instance));
  for (const auto& volume : folder.noted(state::Shared::volume)) remove_volume(*backend, volume, instance);
  const auto images = folder.noted(state::Shared::image);
  folder.await_discards();
  lifecycle::CheckpointStore{*this, folder}.release_all();
  remove_folder(*this, folder);
  for (const auto& image : images) backend->release_image(image);
  for (const auto& image : record.fork_images) backend->release_image(image);
  folder.drop_owner_lock();
}

}  // namespace sandboxctl
