#include "backend/exec_backend.h"

#include "backend/labels.h"
#include "backend/network_rules.h"
#include "base/error.h"
#include "base/sha256.h"
#include "base/text.h"
#include "client/routes.h"
#include "provision/payload.h"

namespace sandboxctl::backend {

net::Dialer TunnelBackend::tunnel_to(const std::string& id) {
  return [self = shared_from_this(), id] { return self->open_stream(id, {wire::server_path, "relay"}); };
}

std::shared_ptr<client::Client> TunnelBackend::connect(const Container& container,
                                                       const ServerAddress& address) {
  const auto name = describe(container).name;
  if (address.route == Route::tunnel) {
    const auto to_current = [self = shared_from_this(), folder = address.folder, id = container.id] {
      return self->tunnel_to(folder ? folder->current_container(id) : id)();
    };
    return std::make_shared<client::Client>(name, to_current, "");
  }
  const auto dial = address.route == Route::tcp ? client::tcp_route(container.server_port())
                                                : client::socket_route(address.control_dir);
  return std::make_shared<client::Client>(name, dial, address.token);
}

ContainerRequest with_server(const Launch& launch, Route route, bool mounts_control_dir) {
  auto config = launch.server;
  config.token_sha256 = sha256_hex(launch.token);
  config.listen_on_socket = route == Route::socket;
  config.listen_on_tcp = route == Route::tcp;
  if (!mounts_control_dir) config.lifetime.control_dir.clear();
  auto request = launch.container;
  request.entrypoint = {wire::server_path};
  request.env[wire::config_variable] = encode(config);
  if (mounts_control_dir) request.binds.push_back({launch.folder.control_dir(), wire::control_dir_path});
  if (config.listen_on_tcp) request.ports.push_back({.guest = wire::tcp_port, .local = launch.server_port});
  return request;
}

void run_prepare_script(
    const Launch& launch,
    const std::function<ExecOutcome(const ExecRequest&, std::string_view shell_kit)>& run) {
  const auto preparation = launch.preparation.value_or(Preparation{});
  const auto run_with = [&](const std::string& shell, std::string_view shell_kit) {
    std::vector<std::string> argv{shell, wire::prepare_path, std::to_string(preparation.account.uid),
                                  std::to_string(preparation.account.gid)};
    if (preparation.may_sudo) argv.emplace_back("sudo");
    return run({argv, "the sandbox is prepared\n", launch.spec.start_timeout, launch.steps.stop}, shell_kit);
  };
  auto outcome = run_with("/bin/sh", {});
  // The engine gives these when there is no /bin/sh, and the script when it misses a program.
  if (outcome.exit_code == 126 || outcome.exit_code == 127)
    outcome = run_with(std::string{wire::shell_folder} + "/bash", provision::shell_kit(launch.architecture));
  if (outcome.exit_code == 0) return;
  const auto how =
      outcome.exit_code ? "exited with status " + std::to_string(*outcome.exit_code) : "did not end in time";
  fail(ErrorCode::start_failed, "prepare.sh " + how + "\n" + printable(trim(outcome.output)),
       "use an image in which root can write /etc and /home");
}

ServerStart::ServerStart(TunnelBackend& backend, const Launch& launch, Launched& launched, bool loses_log)
    : backend_(backend), launch_(launch), launched_(launched), loses_log_(loses_log) {}

// During a rollback the record still names the old container.
ServerAddress ServerStart::address_by(Route route) const {
  const auto& folder = launch_.folder;
  return {route, launch_.token, folder.control_dir(),
          folder.has_record() ? std::nullopt : std::optional{folder}};
}

// Opening a tunnel takes as long as prepare.sh, so those for the lease and the first command open beside it.
// The server restarts after an installation, which would cut them.
void ServerStart::connect() {
  launched_.client = backend_.connect(launched_.container, address_by(launched_.route));
  if (launched_.route != Route::tunnel || launch_.install) return;
  for (int count = launch_.server.lifetime.first_lease.count() > 0 ? 2 : 1; count > 0; --count)
    dials_.push_back(std::async(std::launch::async, &client::Client::dial_ahead, launched_.client));
}

void ServerStart::prepare(ExecBackend& backend) try {
  run_prepare_script(launch_, [&](const ExecRequest& request, std::string_view shell_kit) {
    if (!shell_kit.empty()) backend.upload(launched_.container.id, shell_kit);
    return backend.exec(launched_.container.id, request);
  });
} catch (const EngineError&) {
  require_running();
  throw;
} catch (const Cancelled&) {
  throw;
} catch (const Error&) {
  // If the server's end killed the script, the engine says so only a moment later.
  poll_until(Deadline{std::chrono::seconds{5}}, [&] { return probe().has_value(); });
  throw;
}

void ServerStart::fail_with_log(const std::string& what) const {
  const auto log = backend_.logs(launched_.container.id);
  const auto tail = std::string_view{log}.substr(log.size() - std::min(log.size(), 4 * KiB));
  if (contains(log, wire::network_rules_failure)) fail_to_restrict(printable(trim(tail)));
  fail(ErrorCode::start_failed, what + "; its log:\n" + printable(trim(tail)),
       contains(log, "exec format error")
           ? "use an image of the engine's own architecture, or give the engine an emulator"
           : "check the image, and that --memory and --pids leave the server room");
}

void ServerStart::require_running() {
  const auto now = backend_.find(launched_.container.id);
  if (now && now->is_running()) return;
  has_lost_log_ = loses_log_;
  if (!now || has_lost_log_)
    fail(ErrorCode::start_failed, "the server ended", "try again, or run: sandboxctl doctor");
  fail_with_log("the server ended");
}

std::optional<wire::Health> ServerStart::ask(client::Client& client) try {
  return client.health(launch_.steps.stop);
} catch (const SandboxError& error) {
  if (error.code() != ErrorCode::sandbox_dead) throw;
  require_running();
  last_error_text_ = std::string{" ("} + error.what() + ")";
  return std::nullopt;
}

// A server that answers by the tunnel, and then still not by its socket, is in a VM that shares our files.
std::optional<wire::Health> ServerStart::probe() {
  const bool may_fall_back = launch_.spec.route == Route::automatic && launched_.route == Route::socket;
  if (auto health = ask(*launched_.client); health || !may_fall_back) return health;
  auto tunnel = backend_.connect(launched_.container, address_by(Route::tunnel));
  if (!ask(*tunnel)) return std::nullopt;
  if (auto health = ask(*launched_.client)) return health;
  launched_.route = Route::tunnel;
  launched_.client = std::move(tunnel);
  return ask(*launched_.client);
}

void ServerStart::wait_until_ready() {
  dials_.clear();
  auto& health = launched_.health;
  const bool is_ready = poll_until(Deadline{launch_.spec.start_timeout}, [&] {
    health = probe().value_or(wire::Health{});
    if (health.awaits_network_rules) fail_to_restrict("its runtime does not heed the kernel's routing rules");
    return health.ready;
  });
  if (!is_ready) fail_with_log("the server did not get ready in time" + last_error_text_);
  // A reboot changes the identities that the first launch has checked.
  if (health.foreign_mounts.empty() || !launch_.resumed.empty()) return;
  fail(ErrorCode::mount_refused, "the engine sees other files at a mount's path than this machine has there",
       "mount with :copy, or use an engine on this machine, with a runtime other than gVisor");
}

}  // namespace sandboxctl::backend
