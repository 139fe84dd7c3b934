#include "backend/docker/images.h"
#include "backend/docker/public_network.h"
#include "backend/limits.h"
#include "backend/ready_fifo.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "provision/payload.h"

namespace sandboxctl::backend::docker {
namespace {

class DockerLaunch {
 public:
  DockerLaunch(DockerBackend& backend, Launch launch)
      : backend_(backend),
        launch_(std::move(launch)),
        mounts_control_dir_(backend.local_path() || launch_.spec.route == Route::socket) {}

  Launched run() && {
    try {
      attempt();
    } catch (const Error&) {
      // Under userns-remap the engine finds out only after the create that the state folder is closed to it.
      if (is_control_dir_refused_ && launch_.spec.route != Route::socket) {
        discard_attempt();
        mounts_control_dir_ = false;
        attempt();
      } else {
        if (server_ && server_->has_lost_log()) fail_again_with_log();
        throw;
      }
    }
    return std::move(launched_);
  }

  Launched resume() && {
    const auto ended = backend_.find(launch_.resumed).value_or(Container{.id = launch_.resumed});
    launched_.route = launch_.spec.route;
    if (ended.state == ContainerState::paused) {
      backend_.api().call({.method = "POST", .target = "/containers/" + ended.id + "/unpause"});
    } else {
      run_mounting_step("start", [&] { backend_.start(ended.id); });
    }
    launched_.container = backend_.find(ended.id).value_or(ended);
    auto& server = server_.emplace(backend_, launch_, launched_, false);
    if (launch_.spec.network == "public" && ended.program != wire::launcher_path &&
        ended.state != ContainerState::paused)
      launch_.steps.run("isolate", [&] { restrict_network(server); });
    server.connect();
    launch_.steps.run("wait", [&] { server.wait_until_ready(); });
    return std::move(launched_);
  }

 private:
  // A prepared image needs neither the copy nor prepare.sh.
  void attempt() {
    const auto& steps = launch_.steps;
    std::future<std::string_view> payload;
    if (launch_.preparation)
      payload = std::async(std::launch::async, provision::payload, launch_.architecture);
    steps.run("create", [&] { create(); });
    auto& server = server_.emplace(backend_, launch_, launched_, launch_.container.auto_remove);
    if (launch_.preparation) run_mounting_step("copy", [&] { backend_.upload(id(), payload.get()); });
    run_mounting_step("start", [&] { start(); });
    if (launch_.server.awaits_network_rules) steps.run("isolate", [&] { restrict_network(server); });
    server.connect();
    if (launch_.preparation) steps.run("prepare", [&] { server.prepare(backend_); });
    steps.run("wait", [&] {
      if (ready_fifo_) ready_fifo_->wait();
      server.wait_until_ready();
    });
  }

  void discard_attempt() {
    server_.reset();
    ready_fifo_.reset();
    launch_.steps.attempt("create", [&] { backend_.remove(id()); });
  }

  // The container is made once more and kept, only to read why its server ends.
  void fail_again_with_log() {
    discard_attempt();
    launch_.container.auto_remove = false;
    attempt();
  }

  void run_mounting_step(const std::string& name, const std::function<void()>& work) {
    launch_.steps.run(name, [&] {
      try {
        work();
      } catch (const ControlDirRefused&) {
        is_control_dir_refused_ = true;
        throw;
      }
    });
  }

  [[nodiscard]] const std::string& id() const { return launched_.container.id; }

  ContainerRequest container_request() {
    const auto& spec = launch_.spec;
    const auto automatic_route = mounts_control_dir_ ? Route::socket : Route::tunnel;
    launched_.route = spec.route == Route::automatic ? automatic_route : spec.route;
    // A container that joins another's network is under that one's rules.
    const bool needs_rules = spec.network == "public" && launch_.container.network_of.empty();
    const bool uses_launcher = needs_rules && mounts_control_dir_ && can_use_launcher(backend_, launch_);
    launch_.server.awaits_network_rules = needs_rules && !uses_launcher;
    auto request = with_server(launch_, launched_.route, mounts_control_dir_);
    if (uses_launcher) start_through_launcher(request, backend_, launch_);
    if (!request.memory) request.memory = default_memory(backend_.info());
    return request;
  }

  Created create_container() {
    const auto request = container_request();
    try {
      return backend_.create(request);
    } catch (const UsageError& error) {
      if (error.code() == ErrorCode::name_in_use) fail_as_name_in_use(launch_.spec.name);
      if (error.code() != ErrorCode::mount_refused || !mounts_control_dir_ ||
          launch_.spec.route == Route::socket)
        throw;
    }
    // The engine does not share our files, so it cannot mount the control directory.
    mounts_control_dir_ = false;
    return backend_.create(container_request());
  }

  void create() {
    require_limits(launch_.spec, backend_.info());
    if (backend_.traits().drops_untagged_images) keep_image();
    auto created = create_container();
    launched_.container = {
        .id = created.id, .name = launch_.container.name, .labels = launch_.container.labels};
    note_own_volumes();
    auto& warnings = launched_.warnings = std::move(created.warnings);
    if (launch_.spec.memory) return;
    // Nobody asked for the default cap, and it holds without a limit on swap.
    std::erase_if(warnings, [](const std::string& one) { return contains(one, "swap"); });
    if (warnings.empty() && !default_memory(backend_.info())) warnings.emplace_back(uncapped_memory_warning);
  }

  // Without this tag, a rebuild of the user's own would take the image that a snapshot or a fork stands on.
  void keep_image() {
    const auto reference = "sandboxctl-in-use:" + launch_.folder.path().filename().string();
    launch_.folder.note(state::Shared::image, reference);
    tag_image(backend_.api(), launch_.container.image, reference);
  }

  // Docker leaves a volume behind after `docker rm`, and after its own restart.
  void note_own_volumes() {
    for (const auto& volume : launch_.container.volumes) {
      if (!volume.overlay && volume.target != wire::settings_folder) continue;
      const auto names = backend_.find(id()).value_or(Container{}).volumes;
      if (names.contains(volume.target)) launch_.folder.note(state::Shared::volume, names.at(volume.target));
    }
  }

  // The FIFO is of use only with a prepared image. Otherwise the server listens long before prepare.sh ends.
  void start() {
    if (!launch_.preparation && launched_.route == Route::socket)
      ready_fifo_.emplace(launch_.folder.control_dir());
    backend_.start(id());
    if (launched_.route != Route::tcp) return;
    if (auto now = backend_.find(id())) launched_.container = std::move(*now);
  }

  void restrict_network(ServerStart& server) try {
    restrict_from_temp_container(backend_, id(), launch_.spec, launch_.steps.emit);
  } catch (const EngineError&) {
    server.require_running();
    throw;
  }

  DockerBackend& backend_;
  Launch launch_;
  Launched launched_;
  bool mounts_control_dir_, is_control_dir_refused_ = false;
  std::optional<ServerStart> server_;
  std::optional<ReadyFifo> ready_fifo_;
};

}  // namespace

Launched DockerBackend::launch(const Launch& launch) {
  return launch.resumed.empty() ? DockerLaunch{*this, launch}.run() : DockerLaunch{*this, launch}.resume();
}

std::string DockerBackend::launch_reader(Launch launch, const EndedFiles& files) {
  const auto image = empty_image(*images_);
  launch.container.image = image.id;
  auto id = create(with_server(launch, launch.spec.route, launch.spec.route == Route::socket)).id;
  upload(id, provision::reader_payload(image.architecture, launch.container.file_user, files.folders()));
  for (const auto& path : files.paths)
    copy_between(files.container_id, id, path, make_spool(files.spool_folder).get());
  start(id);
  return id;
}

}  // namespace sandboxctl::backend::docker
