#include "sandbox/host.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/environment.h"
#include "base/text.h"
#include "client/routes.h"
#include "engine/cluster.h"
#include "provision/payload.h"
#include "sandbox/gateway/plan.h"
#include "sandbox/helper.h"
#include "sandbox/labels.h"
#include "wire/config.h"

namespace sandboxctl {
namespace {

using sandbox::instance_of;

std::uint16_t server_port(const engine::Container& container) {
  const auto found = std::ranges::find(container.ports, wire::tcp_port, &Port::guest);
  return found != container.ports.end() ? found->local : 0;
}

// Our own processes do not keep the caller's folder.
std::string with_absolute_paths(std::string_view list) {
  std::vector<std::string> paths;
  for (const auto path : split(list, ':')) {
    if (!path.empty()) paths.push_back(std::filesystem::absolute(path));
  }
  return join(paths, ":");
}

// Root in the sandbox may have left files that only root can remove.
void remove_folder(const Manager::Host& host, const sandbox::SandboxFolder& folder) {
  const auto reference = folder.image();
  std::optional<engine::Image> image;
  try {
    folder.remove();
    return;
  } catch (const FileError& error) {
    if (error.code() == ErrorCode::permission_denied && !reference.empty())
      image = host.engine->find_image(reference);
    if (!image) throw;
  }
  const sandbox::Helper helper{
      host, image->id, {wire::server_path, "empty", wire::door_folder}, {{folder.path(), wire::door_folder}}};
  host.engine->upload(helper.id(), provision::payload(image->architecture));
  host.engine->start(helper.id());
  poll_until(Deadline{std::chrono::minutes{10}},
             [&] { return host.engine->find(helper.id()).value_or(engine::Container{}).state != "running"; });
  folder.remove();
}

}  // namespace

std::shared_ptr<const Manager::Host> Manager::Host::without_events() const {
  auto quiet = std::make_shared<Host>(*this);
  quiet->tell = [](EventLevel, std::string_view) {};
  return quiet;
}

std::filesystem::path Manager::Host::find_program(const std::filesystem::path& named) const {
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
  fail(ErrorCode::not_found,
       "pools and policies need the sandboxctl program, which is not " +
           (wanted.empty() ? "on PATH" : "at " + wanted.string()),
       "install it, or name it in the manager's options");
}

Subprocess Manager::Host::own_process(const std::filesystem::path& program,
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

// Any container that is made from a snapshot or a prepared image has the label too.
std::vector<engine::Container> Manager::Host::list() const {
  auto containers = engine->list(sandbox::format_label);
  std::erase_if(containers, std::not_fn(sandbox::is_ours));
  std::multiset<std::optional<std::string>> instances;
  for (const auto& container : containers) instances.insert(instance_of(container));
  std::erase_if(containers, [&](const engine::Container& one) {
    return (sandbox::is_keeper(one) && instances.count(instance_of(one)) > 1) || folder_of(one).is_waiting();
  });
  return containers;
}

engine::Container Manager::Host::find(const std::string& name) const {
  wire::validate_name(name, "sandbox name");
  auto container = engine->find(sandbox::container_name(name));
  if (container && sandbox::is_ours(*container)) return std::move(*container);
  for (auto& keeper :
       has_keepers() ? engine->list(sandbox::keeps_label + ("=" + name)) : std::vector<engine::Container>{}) {
    if (sandbox::is_keeper(keeper)) return std::move(keeper);
  }
  fail(ErrorCode::sandbox_not_found, "there is no sandbox " + in_quotes(name),
       "list them with: sandboxctl ls");
}

engine::Container Manager::Host::find_again(const engine::Container& container) const {
  if (auto now = engine->find(container.id)) return std::move(*now);
  fail(ErrorCode::sandbox_dead, "the sandbox " + in_quotes(sandbox::describe(container).name) + " is gone",
       "start another");
}

std::optional<engine::Container> Manager::Host::find_work(const engine::Container& container) const {
  if (auto now = engine->find(container.id); now || !has_keepers()) return now;
  return engine->find(sandbox::keeper_name(instance_of(container).value_or("none")));
}

engine::Image Manager::Host::image_of(const engine::Container& container) const {
  if (auto image = engine->find_image(find_again(container).image)) return std::move(*image);
  fail(ErrorCode::image_not_found, "the sandbox's image has been removed",
       "take the files with 'sandboxctl cp'");
}

sandbox::SandboxFolder Manager::Host::folder_of(const engine::Container& container) const {
  return state.of(instance_of(container).value_or("none"));
}

sandbox::Record Manager::Host::require_record(const engine::Container& container) const {
  if (auto record = folder_of(container).load()) return std::move(*record);
  if (folder_of(container).has_record()) {
    fail(ErrorCode::unsupported,
         "the record in " + folder_of(container).path().string() +
             " is damaged, or of a newer format than this sandboxctl knows",
         "use the sandboxctl that started the sandbox, or a newer one");
  }
  fail(ErrorCode::unsupported,
       "the state folder " + state.path().string() + " has no record of " +
           in_quotes(sandbox::describe(container).name),
       "do this as the user who started it, with the same SANDBOXCTL_STATE_DIR");
}

sandbox::Record Manager::Host::record_of(const engine::Container& container) const {
  return folder_of(container).load().value_or(sandbox::Record{});
}

SandboxInfo Manager::Host::summarise(const engine::Container& container) const {
  auto info = sandbox::describe(container);
  info.gateway = sandbox::GatewayFolder{folder_of(container)}.state();
  return info;
}

SandboxInfo Manager::Host::inspect(const engine::Container& container) const {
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
  if (record.route == Route::tunnel) return info;

  info.token = std::move(record.token);
  if (record.route == Route::socket) {
    info.endpoint = "unix://" + client::socket_in(folder_of(container).door()).string();
  } else if (server_port(container) != 0) {
    info.endpoint = "http://127.0.0.1:" + std::to_string(server_port(container));
  }
  return info;
}

std::shared_ptr<client::Client> Manager::Host::connect(const engine::Container& container,
                                                       const sandbox::Record& record) const {
  const auto name = sandbox::describe(container).name;
  if (record.route == Route::tunnel) {
    auto client = std::make_shared<client::Client>(name, client::tunnel_route(engine, container.id), "");
    if (engine->cluster() != nullptr)
      client->explain_silence_by(
          [kept = engine, id = container.id] { return kept->cluster()->explain_silence(id); });
    return client;
  }
  const auto dial = record.route == Route::tcp ? client::tcp_route(server_port(container))
                                               : client::socket_route(folder_of(container).door());
  return std::make_shared<client::Client>(name, dial, record.token);
}

// The container goes first, so that nothing can change the door while it is being removed.
void Manager::Host::remove(const engine::Container& container) const {
  engine->remove(container.id);
  const auto instance = instance_of(container);
  if (!instance) return;
  if (has_keepers() && sandbox::has_tracked_mounts(container))
    engine->remove(sandbox::keeper_name(*instance));
  remove_remains(*instance);
}

void Manager::Host::remove_remains(const std::string& instance) const {
  const auto folder = state.of(instance);
  const auto record = folder.load().value_or(sandbox::Record{});
  for (const auto& volume : folder.noted(sandbox::Shared::volume)) engine->remove_volume(volume);
  const auto images = folder.noted(sandbox::Shared::image);
  remove_folder(*this, folder);
  for (const auto& image : images) engine->remove_image(image, engine::Parents::keep);
  for (const auto& image : record.fork_images) engine->remove_image(image, engine::Parents::keep);
  folder.drop_claim();
}

void Manager::Host::tell_time(const std::string& step, Clock::time_point began) const {
  const auto took = std::chrono::round<std::chrono::milliseconds>(Clock::now() - began);
  tell(EventLevel::debug, step + ": " + std::to_string(took.count()) + " ms");
}

void Manager::Host::clean_up(const std::function<void()>& undo) const noexcept {
  try {
    undo();
  } catch (const std::exception& error) {
    tell(EventLevel::warning, std::string{"could not clean up: "} + error.what());
  }
}

}  // namespace sandboxctl
