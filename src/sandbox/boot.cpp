#include "sandbox/boot.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <future>

#include "base/deadline.h"
#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "engine/cluster.h"
#include "provision/payload.h"
#include "sandbox/cluster/installation.h"
#include "sandbox/cluster/isolation.h"
#include "sandbox/labels.h"
#include "sandbox/requests.h"

namespace sandboxctl::sandbox {
namespace {

std::unique_ptr<Starting> claim_new_instance(const Order& order) {
  const auto instance = new_instance();
  return std::make_unique<Starting>(order, instance, Claim::make(order.host->state.of(instance).claim()));
}

class Boot {
 public:
  explicit Boot(const Order& order)
      : made_(claim_new_instance(order)),
        access_{.has_door = engine_.socket_path() || spec_.route == Route::socket,
                .is_remote = !engine_.socket_path(),
                .waits_in_pool = order.waits_in_pool,
                .is_pod = engine_.cluster() != nullptr} {
    record_ = {.token = random_hex(32),
               .route = first_route(),
               .warnings = order.warnings,
               .spec = spec_,
               .agent = origin_.agent,
               .fork_images = order.heritage != nullptr ? order.heritage->images : std::vector<std::string>{},
               .engine = engine_.address(),
               .image_user = origin_.image.user};
    container_ = {.name = container_name(spec_.name),
                  .labels = make_labels(spec_, made_->instance, host_->state.id()),
                  .image = origin_.source};
  }

  // A prepared image has had two of the steps.
  std::unique_ptr<Starting> run() {
    std::future<std::string_view> payload;
    if (!origin_.is_ready())
      payload = std::async(std::launch::async, provision::payload, origin_.image.architecture);
    order_.step("create", [&] { create(); });
    if (access_.is_pod) {
      furnish_pod(payload.get());
    } else {
      if (!origin_.is_ready()) order_.step("copy", [&] { engine_.upload(container_.id, payload.get()); });
      order_.step("start", [&] { start_container(); });
      connect();
      if (!origin_.is_ready()) order_.step("prepare", [&] { prepare(); });
    }
    // Not before: the engine mounts it all again for an upload, such as that of the shell kit.
    workspace::clear_stage(folder_.mounts().stage);
    order_.step("wait", [&] { wait_until_ready(); });
    return std::move(made_);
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

  engine::ContainerRequest container_request() {
    auto request = sandbox_request(spec_, record_, origin_, folder_, access_);
    if (origin_.missing)
      config_after_builder_ =
          std::exchange(request.env[wire::config_variable], encode(builder_config(spec_, folder_)));
    request.pod.disk = order_.company.disk;
    request.labels = container_.labels;
    request.network_of = order_.company.network_of;
    std::ranges::copy(order_.company.volumes, std::back_inserter(request.volumes));
    if (order_.heritage == nullptr) return request;
    for (const auto& volume : order_.heritage->volumes) request.volumes.push_back({volume});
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
      if (error.code() == ErrorCode::name_in_use) fail_as_name_in_use(spec_.name);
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
    for (const auto& volume : order_.company.volumes) folder_.note(Shared::volume, volume.name);
    if (order_.waits_in_pool) folder_.set_waiting(true);
    if (!order_.waits_in_pool && order_.heritage == nullptr) made_->begin_fills();
    auto created = create_container();
    container_.id = record_.container_id = created.id;
    std::ranges::move(created.warnings, std::back_inserter(record_.warnings));
  }

  // The network goes last, since an installation needs it.
  void furnish_pod(std::string_view payload) {
    const auto& id = container_.id;
    order_.step("start",
                [&] { engine_.cluster()->await_node(id, spec_.start_timeout, host_->tell, order_.stop); });
    order_.step("copy", [&] { engine_.upload(id, payload); });
    connect();
    order_.step("prepare", [&] { prepare(); });
    if (origin_.missing) {
      const auto& missing = *origin_.missing;
      order_.step("install", [&] { install_in_pod(*made_, missing, config_after_builder_); });
    }
    if (spec_.network == "none")
      order_.step("isolate", [&] { isolate(engine_, id, spec_.start_timeout, order_.stop); });
  }

  void start_container() {
    const auto bell = folder_.door() / wire::bell_name;
    // Otherwise the server listens long before prepare.sh has ended.
    if (origin_.is_ready() && record_.route == Route::socket && ::mkfifo(bell.c_str(), 0600) == 0)
      bell_ = open_file(bell, O_RDONLY | O_NONBLOCK);
    engine_.start(container_.id);
    if (record_.route == Route::tcp) container_ = host_->find_again(container_);
  }

  // A tunnel is an exec, as slow as that of prepare.sh, so those for the lease and the first command open
  // beside it. A builder's end would cut them.
  void connect() {
    client_ = host_->connect(container_, record_);
    if (record_.route != Route::tunnel || origin_.missing) return;
    for (int count = spec_.durable || access_.waits_in_pool ? 1 : 2; count > 0; --count)
      dials_.push_back(std::async(std::launch::async, &client::Client::dial_ahead, client_));
  }

  // It stays silent if the server has failed, or is in a VM.
  void wait_for_bell() {
    pollfd bell{bell_.get(), POLLIN, 0};
    ::poll(&bell, 1, 250);
    ::unlink((folder_.door() / wire::bell_name).c_str());
  }

  void prepare() {
    try {
      provision::prepare(engine_, container_.id, {origin_.image.architecture, origin_.account(), spec_.sudo},
                         spec_.start_timeout, order_.stop);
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
    has_lost_log_ = goes_when_it_ends(spec_) && !access_.is_pod;
    if (!now || has_lost_log_)
      fail(ErrorCode::start_failed, "the server ended", "try again, or run: sandboxctl doctor");
    fail_with_log("the server ended");
  }

  [[nodiscard]] std::optional<wire::Health> ask(client::Client& client) {
    try {
      return client.health(order_.stop);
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
    auto tunnel = host_->connect(container_, {.route = Route::tunnel});
    if (!ask(*tunnel)) return std::nullopt;
    if (auto health = ask(*client_)) return health;
    record_.route = Route::tunnel;
    client_ = std::move(tunnel);
    return ask(*client_);
  }

  void wait_until_ready() {
    if (bell_) wait_for_bell();
    dials_.clear();
    auto& health = made_->health;
    const bool is_ready = poll_until(Deadline{spec_.start_timeout}, [&] {
      health = probe().value_or(wire::Health{});
      return health.ready;
    });
    if (!is_ready) fail_with_log("the server did not get ready in time" + last_complaint_);
    record_.distribution = health.distribution;
    if (!health.foreign_mounts.empty()) {
      fail(ErrorCode::mount_refused,
           "the engine sees other files at a mount's path than this machine has there",
           "mount with :copy, or use an engine on this machine");
    }
  }

  std::unique_ptr<Starting> made_;
  const Order& order_ = made_->order;
  const Manager::Host* host_ = order_.host.get();
  engine::Engine& engine_ = *host_->engine;
  const Spec& spec_ = order_.spec;
  const Origin& origin_ = order_.origin;
  const SandboxFolder& folder_ = made_->folder;
  Record& record_ = made_->record;
  engine::Container& container_ = made_->container;
  std::shared_ptr<client::Client>& client_ = made_->client;

  Access access_;
  UniqueFd bell_;
  std::string config_after_builder_, last_complaint_;
  bool has_lost_log_ = false;
  std::vector<std::future<void>> dials_;
};

std::unique_ptr<Starting> boot_with_these_mounts(Order order) {
  auto first = std::make_unique<Boot>(order);
  try {
    return first->run();
  } catch (const Error& error) {
    const bool has_lost_log = first->has_lost_log();
    first.reset();
    // Under userns-remap the engine finds out only at the start that the state folder is closed to it.
    if (error.code() == ErrorCode::mount_refused && contains(error.what(), wire::door_folder) &&
        order.spec.route != Route::socket) {
      Boot second{order};
      second.leave_out_door();
      return second.run();
    }
    if (!has_lost_log) throw;
    // Once more, in a container that is kept, only to learn why it fails.
    order.spec.durable = true;
    order.spec.ttl = order.spec.idle_timeout = std::nullopt;
    Boot{order}.run();
    throw;
  }
}

}  // namespace

std::unique_ptr<Starting> boot(Order order) {
  try {
    return boot_with_these_mounts(order);
  } catch (const UsageError& error) {
    const auto overlays = std::ranges::count(order.spec.mounts, MountMode::cow, &Mount::mode);
    // A fork's overlay holds its parent's changes, which a copy would not.
    if (error.code() != ErrorCode::mount_refused || overlays == 0 || order.heritage != nullptr) throw;
    const std::string_view why = error.what();
    order.warnings.push_back("cow cannot work here, so the mount is a copy" +
                             std::string{why.substr(why.find(": "))});
  }
  for (auto& mount : order.spec.mounts) {
    if (mount.mode == MountMode::cow) mount.mode = MountMode::copy;
  }
  return boot_with_these_mounts(std::move(order));
}

}  // namespace sandboxctl::sandbox
