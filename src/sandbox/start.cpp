#include "sandbox/start.h"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <list>

#include "base/deadline.h"
#include "base/error.h"
#include "base/random.h"
#include "base/rollback.h"
#include "base/text.h"
#include "provision/images.h"
#include "provision/installer.h"
#include "provision/payload.h"
#include "sandbox/labels.h"
#include "sandbox/prepared.h"
#include "sandbox/requests.h"
#include "sandbox/sweep.h"
#include "spec/resolve.h"
#include "wire/config.h"
#include "wire/settings.h"
#include "workspace/commits.h"
#include "workspace/fill.h"

namespace sandboxctl::sandbox {
namespace {

class Start {
 public:
  Start(const std::shared_ptr<const Manager::Host>& host, Spec spec, std::stop_token stop, Origin origin = {},
        const Heritage* heritage = nullptr)
      : host_(host),
        engine_(*host->engine),
        spec_(std::move(spec)),
        stop_(std::move(stop)),
        origin_(std::move(origin)),
        heritage_(heritage),
        folder_(host->state.of(instance_)),
        access_{.has_door = engine_.socket_path() || spec_.route == Route::socket,
                .is_remote = !engine_.socket_path()},
        record_{.token = random_hex(32),
                .route = first_route(),
                .spec = spec_,
                .fork_images = heritage != nullptr ? heritage->images : std::vector<std::string>{},
                .engine = engine_.address()},
        container_{.name = container_name(spec_.name),
                   .labels = make_labels(spec_, instance_, host->state.id())} {}

  std::unique_ptr<Sandbox::State> run(std::vector<std::string> warnings) {
    record_.warnings = std::move(warnings);
    const bool is_users_own = origin_.source.empty();
    if (is_users_own) obtain_origin();
    auto claim = Claim::make(folder_.claim());
    Rollback undo{[this] { remove_everything(); }};
    boot();
    if (heritage_ != nullptr || !fills_.empty()) step("fill", [&] { fill(); });
    if (heritage_ != nullptr || needs_settings(spec_)) step("settings", [&] { send_settings(); });
    step("check", [&] { check_workdir(); });
    if (!spec_.init.empty())
      step("init", [&] { client_->run({.timeout = spec_.start_timeout}, {.stop = stop_}); });
    if (spec_.run_entrypoint) step("entrypoint", [&] { run_entrypoint(); });
    if (is_users_own && !spec_.tools.empty()) step("tools", [&] { set_up_tools(); });
    folder_.save(record_);
    for (const auto& warning : record_.warnings) host_->tell(EventLevel::warning, printable(warning));

    auto state = std::make_unique<Sandbox::State>(host_, spec_.name, container_, client_, ::getpid(),
                                                  std::move(claim), std::move(lease_));
    undo.cancel();
    return state;
  }

  /// Goes only as far as a server that answers, and removes all again.
  void run_to_failure() {
    if (origin_.source.empty()) obtain_origin();
    const auto claim = Claim::make(folder_.claim());
    const Rollback undo{[this] { remove_everything(); }};
    boot();
  }

  void leave_out_door() {
    access_.has_door = false;
    record_.route = first_route();
  }

  /// After a failure: the server ended, and the engine removed the log that says why.
  [[nodiscard]] bool has_lost_log() const { return has_lost_log_; }

 private:
  [[nodiscard]] Route first_route() const {
    if (spec_.route != Route::automatic) return spec_.route;
    return access_.has_door ? Route::socket : Route::tunnel;
  }

  // Calls that make something are never interrupted: we could not tell what they had made.
  void step(const std::string& name, const std::function<void()>& work) const {
    const auto began = Clock::now();
    try {
      if (!stop_.stop_requested()) work();
      if (stop_.stop_requested()) fail(ErrorCode::cancelled, "interrupted");
    } catch (const std::exception&) {
      const auto error = current_error();
      fail(error.code(),
           "cannot start " + in_quotes(spec_.name) + " at step " + in_quotes(name) + ": " + error.what(),
           error.hint());
    }
    const auto took = std::chrono::round<std::chrono::milliseconds>(Clock::now() - began);
    host_->tell(EventLevel::debug, name + ": " + std::to_string(took.count()) + " ms");
  }

  void obtain_origin() {
    step("image", [&] { origin_ = find_origin(*host_, spec_, stop_); });
    if (!installs_anything(spec_) || origin_.is_prepared) return;
    step("install", [&] { origin_ = prepare_image(host_, spec_, origin_, stop_); });
  }

  // The five steps, of which a prepared image has had two.
  void boot() {
    record_.agent = origin_.agent;
    record_.image_user = origin_.image.user;
    container_.image = origin_.source;
    std::future<std::string> payload;
    if (!origin_.is_ready())
      payload = std::async(std::launch::async, provision::payload, origin_.image.architecture);
    step("create", [&] { create(); });
    if (!origin_.is_ready()) step("copy", [&] { engine_.upload(container_.id, payload.get()); });
    step("start", [&] { start_container(); });
    if (!origin_.is_ready()) step("prepare", [&] { prepare(); });
    // Not before: the engine mounts it all again for an upload, such as that of the shell kit.
    workspace::clear_stage(folder_.mounts().stage);
    step("wait", [&] { wait_until_ready(); });
  }

  [[nodiscard]] engine::ContainerRequest container_request() const {
    auto request = sandbox_request(spec_, record_, origin_, folder_, access_);
    request.labels = container_.labels;
    if (heritage_ == nullptr) return request;
    for (const auto& volume : heritage_->volumes) request.volumes.push_back({volume});
    return request;
  }

  [[nodiscard]] bool may_fall_back() const {
    return spec_.route == Route::automatic && record_.route == Route::socket;
  }

  engine::Created create_container() {
    const auto request = container_request();
    try {
      return engine_.create(request);
    } catch (const UsageError& error) {
      if (error.code() == ErrorCode::name_in_use) {
        fail(error.code(), "the name is in use",
             "pick another --name, or run: sandboxctl stop " + spec_.name);
      }
      if (error.code() != ErrorCode::mount_refused || !access_.has_door || spec_.route == Route::socket)
        throw;
    }
    // The engine does not share our files, so it cannot mount the door.
    leave_out_door();
    workspace::clear_stage(folder_.mounts().stage);
    return engine_.create(container_request());
  }

  void create() {
    folder_.create(origin_.image.id);
    if (heritage_ == nullptr) {
      for (auto& tracked : workspace::tracked_mounts(spec_, folder_.mounts()))
        fills_.emplace_back(std::move(tracked));
    }
    auto created = create_container();
    container_.id = std::move(created.id);
    std::ranges::move(created.warnings, std::back_inserter(record_.warnings));
  }

  void start_container() {
    engine_.start(container_.id);
    started_ = Clock::now();
    if (record_.route == Route::tcp) container_ = host_->find_again(container_);
  }

  void prepare() {
    try {
      provision::prepare(engine_, container_.id, {origin_.image.architecture, origin_.account(), spec_.sudo},
                         spec_.start_timeout, stop_);
    } catch (const EngineError&) {
      require_running();
      throw;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      // If the server's end killed the script, the engine says so only a moment later.
      client_ = host_->connect(container_, record_);
      poll_until(Deadline{std::chrono::seconds{5}}, [&] { return probe().has_value(); });
      throw;
    }
  }

  [[noreturn]] void fail_with_log(const std::string& what) const {
    const auto log = engine_.logs(container_.id);
    const auto tail = std::string_view{log}.substr(log.size() - std::min(log.size(), 4 * KiB));
    fail(ErrorCode::start_failed, what + "; its log:\n" + printable(trim(tail)),
         contains(log, "exec format error")
             ? "use an image of the engine's own architecture, or give the engine an emulator"
             : "check the image, and that --memory and --pids leave the server room");
  }

  void require_running() {
    const auto now = engine_.find(container_.id);
    if (now && now->state == "running") return;
    has_lost_log_ = goes_when_it_ends(spec_);
    if (!now || has_lost_log_)
      fail(ErrorCode::start_failed, "the server ended", "try again, or run: sandboxctl doctor");
    fail_with_log("the server ended");
  }

  [[nodiscard]] std::optional<wire::Health> ask(client::Client& client) {
    try {
      return client.health(stop_);
    } catch (const SandboxError& error) {
      if (error.code() != ErrorCode::sandbox_dead) throw;
      require_running();
      last_complaint_ = std::string{" ("} + error.what() + ")";
      return std::nullopt;
    }
  }

  // A server that answers by the tunnel, and then still not by its socket, is in a VM that shares our files.
  std::optional<wire::Health> probe() {
    if (auto health = ask(*client_); health || !may_fall_back()) return health;
    // With no prepare step to wait for, the server is likelier to be still loading.
    if (origin_.is_ready() && Clock::now() - started_ < std::chrono::milliseconds{250}) return std::nullopt;
    auto tunnel = host_->connect(container_, {.route = Route::tunnel});
    if (!ask(*tunnel)) return std::nullopt;
    if (auto health = ask(*client_)) return health;
    record_.route = Route::tunnel;
    client_ = std::move(tunnel);
    return ask(*client_);
  }

  void wait_until_ready() {
    client_ = host_->connect(container_, record_);
    const bool is_ready = poll_until(Deadline{spec_.start_timeout}, [&] {
      health_ = probe().value_or(wire::Health{});
      return health_.ready;
    });
    if (!is_ready) fail_with_log("the server did not get ready in time" + last_complaint_);
    if (health_.needs_lease) lease_ = std::make_unique<client::Lease>(client_);
    record_.distribution = health_.distribution;
    if (!health_.foreign_mounts.empty()) {
      fail(ErrorCode::mount_refused,
           "the engine sees other files at a mount's path than this machine has there",
           "mount with :copy, or use an engine on this machine");
    }
  }

  void fill() {
    if (heritage_ != nullptr) heritage_->fill(*client_, folder_.mounts());
    for (auto& fill : fills_) {
      for (const auto& line : fill.finish(*client_, stop_))
        host_->tell(EventLevel::progress, "the copy leaves out " + line);
    }
  }

  void send_settings() {
    client_->call(
        {.method = "PUT", .target = "/v1/settings", .body = encode(wire::Settings{spec_.env, spec_.init})});
    if (!spec_.workdir.empty()) health_ = client_->health(stop_);
  }

  void check_workdir() const {
    if (!spec_.workdir.empty() && health_.workdir != spec_.workdir) {
      fail(ErrorCode::invalid_argument, "the agent cannot enter " + in_quotes(spec_.workdir),
           "give --workdir a folder that is open to it; one inside a mount must exist");
    }
  }

  void set_up_tools() const {
    const provision::Installer installer{*client_, host_->tell, stop_};
    for (const auto& tool : spec_.tools) installer.set_up(tool, record_.agent.gid);
  }

  void run_entrypoint() {
    const auto& image = origin_.image;
    if (image.command.empty()) {
      fail(ErrorCode::invalid_argument, "the image has no ENTRYPOINT or CMD", "leave out --run-entrypoint");
    }
    const wire::CommandRequest request{.kind = wire::CommandKind::exec,
                                       .argv = image.command,
                                       .user = image.user.empty() ? "0" : image.user,
                                       .cwd = image.workdir.empty() ? "/" : image.workdir,
                                       .log_output = true};
    client_->call(
        {.method = "POST", .target = "/v1/processes", .body = encode(request, wire::Delivery::background)});
  }

  void remove_container() {
    // If the reply to `create` was lost there may be a container. The name alone could be someone else's.
    const auto made = container_.id.empty() ? engine_.find(container_.name) : container_;
    if (made && instance_of(*made) == instance_) engine_.remove(made->id);
  }

  // If this fails the claim stays, for a later sweep to find.
  void remove_everything() noexcept {
    host_->clean_up([this] {
      remove_container();
      host_->remove_remains(instance_);
    });
  }

  std::shared_ptr<const Manager::Host> host_;
  engine::Engine& engine_;
  Spec spec_;
  std::stop_token stop_;
  Origin origin_;
  const Heritage* heritage_;
  std::string instance_ = new_instance();
  SandboxFolder folder_;
  Access access_;
  Record record_;
  engine::Container container_;
  Clock::time_point started_;
  std::list<workspace::HostFill> fills_;
  wire::Health health_;
  std::string last_complaint_;
  std::shared_ptr<client::Client> client_;
  std::unique_ptr<client::Lease> lease_;
  bool has_lost_log_ = false;
};

// A start that lost its log is made once more, in a container that is kept, only to learn why it fails.
std::unique_ptr<Sandbox::State> run_start(const std::shared_ptr<const Manager::Host>& host, Spec spec,
                                          const std::stop_token& stop,
                                          const std::vector<std::string>& warnings, const Origin& origin = {},
                                          const Heritage* heritage = nullptr) {
  Start first{host, spec, stop, origin, heritage};
  try {
    return first.run(warnings);
  } catch (const Error& error) {
    // Under userns-remap the engine finds out only at the start that the state folder is closed to it.
    if (error.code() == ErrorCode::mount_refused && contains(error.what(), wire::door_folder) &&
        spec.route != Route::socket) {
      Start second{host, spec, stop, origin, heritage};
      second.leave_out_door();
      return second.run(warnings);
    }
    if (!first.has_lost_log()) throw;
    spec.durable = true;
    spec.ttl = spec.idle_timeout = std::nullopt;
    Start{host, spec, stop, origin, heritage}.run_to_failure();
    throw;
  }
}

}  // namespace

Spec resolve(const Manager::Host& host, const Spec& spec) {
  // It must exist before the mounts are checked against it.
  host.state.create();
  auto resolved = spec::resolve(spec, {host.state.path(), host.engine->socket_path()});
  if (!spec.build.empty()) resolved.image = built_reference(spec.build);
  return resolved;
}

std::unique_ptr<Sandbox::State> start(const std::shared_ptr<const Manager::Host>& host, const Spec& spec,
                                      const std::stop_token& stop) {
  auto resolved = resolve(*host, spec);
  sweep_dead_owners(*host);
  for (const auto& tool : resolved.tools) resolved.env.merge(provision::variables_for(tool, host->tell));
  std::vector<std::string> warnings;
  for (const auto& mount : resolved.mounts) {
    if (auto why = workspace::explain_missing_git_folder(mount, resolved.mounts))
      warnings.push_back(std::move(*why));
  }
  try {
    return run_start(host, resolved, stop, warnings);
  } catch (const UsageError& error) {
    const auto overlays = std::ranges::count(resolved.mounts, MountMode::cow, &Mount::mode);
    if (error.code() != ErrorCode::mount_refused || overlays == 0) throw;
    const std::string_view why = error.what();
    warnings.push_back("cow cannot work here, so the mount is a copy" +
                       std::string{why.substr(why.find(": "))});
  }
  for (auto& mount : resolved.mounts) {
    if (mount.mode == MountMode::cow) mount.mode = MountMode::copy;
  }
  return run_start(host, resolved, stop, warnings);
}

std::unique_ptr<Sandbox::State> start_fork(const std::shared_ptr<const Manager::Host>& host, const Spec& spec,
                                           const Heritage& heritage, const std::stop_token& stop) {
  const auto& source = heritage.images.front();
  const auto image = provision::obtain_image(*host->engine, {source}, host->tell, stop);
  return run_start(host, resolve(*host, spec), stop, {}, {image, source, heritage.agent}, &heritage);
}

std::unique_ptr<Sandbox::State> start_builder(const std::shared_ptr<const Manager::Host>& host,
                                              const Spec& spec, const Origin& origin,
                                              const std::stop_token& stop) {
  return run_start(host, spec, stop, {}, origin);
}

}  // namespace sandboxctl::sandbox
