#include "backend/labels.h"
#include "backend/limits.h"
#include "backend/local/bundle.h"
#include "backend/local/cgroups.h"
#include "backend/local/images/layer_reader.h"
#include "backend/local/local_backend.h"
#include "backend/ready_fifo.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/random.h"
#include "base/rollback.h"
#include "base/sha256.h"
#include "base/text.h"
#include "provision/payload.h"

namespace sandboxctl::backend::local {
namespace {

// A start that finds its mount points need not copy their parents into its own layer. The image's own files
// in /etc may be links that lead nowhere.
void add_mount_points(const layer::Receiver& add) {
  for (const std::string folder : {wire::control_dir_path, wire::settings_folder})
    add({.kind = layer::Kind::folder, .path = folder.substr(1), .permissions = 0755}, {});
  for (const auto* file : {"etc/hostname", "etc/hosts", "etc/resolv.conf"}) add({.path = file}, {});
  add({.kind = layer::Kind::link, .path = "etc/mtab", .target = "/proc/mounts"}, {});
}

// The container has none of the sandbox's mounts, and no VOLUME that would hide what the script writes.
ExecOutcome prepare_in_new_container(const Store& store, const Launch& launch, const ImageConfig& image,
                                     const ExecRequest& request, std::string_view shell_kit,
                                     const fs::path& layer) {
  Root root{image, image.layers};
  root.image.image.volumes.clear();
  root.image.image.labels.clear();
  auto argv = request.argv;
  // The server gives the status 127 for a missing program, where a runtime would only fail.
  argv.insert(argv.begin(), {wire::server_path, "execute"});
  Bundle bundle{store,
                {.name = temp_container_name(random_hex(8)),
                 .entrypoint = std::move(argv),
                 .network = "none",
                 .memory = find_cgroups().can_limit("memory") ? std::optional{1 * GiB} : std::nullopt,
                 .pids = Spec{}.pids,
                 .runtime = launch.spec.runtime,
                 .auto_remove = true},
                root};
  const Containers containers{store};
  const auto& id = bundle.container().id;
  const Rollback remove{[&] { clean_up(launch.steps.emit, [&] { bundle.remove(); }); }};
  const auto files = [&](const layer::Receiver& add) {
    read_own_archive(provision::payload(launch.architecture), add);
    if (!shell_kit.empty()) read_own_archive(shell_kit, add);
    add_mount_points(add);
  };
  const auto status = bundle.run(files, request.timeout, request.stop);
  if (status == 0) store.run_helper({{.copies = {{containers.files_of(id), "", layer}}}});
  const auto log = containers.logs(id);
  return {status, log.substr(log.size() - std::min(log.size(), 16 * KiB))};
}

// The layer holds the server, all that prepare.sh has written, and any shell that the image lacked.
PinnedLayer obtain_prepared_layer(const Store& store, const LocalImages& images, const Launch& launch,
                                  const ImageConfig& image) {
  const auto [account, may_sudo] = launch.preparation.value_or(Preparation{});
  const auto name =
      sha256_hex(join({"prepared", image.image.id, std::string{provision::payload_version()},
                       std::to_string(account.uid), std::to_string(account.gid), may_sudo ? "sudo" : "",
                       variable("SANDBOXCTL_BASH").value_or(""), variable("SANDBOXCTL_BUSYBOX").value_or("")},
                      " "));
  const auto write = [&](const fs::path& layer) {
    launch.steps.run("prepare", [&] {
      run_prepare_script(launch, [&](const ExecRequest& request, std::string_view shell_kit) {
        return prepare_in_new_container(store, launch, image, request, shell_kit, layer);
      });
    });
    images.keep_with(image.image.id, name);
  };
  return Layers{store}.obtain(name, write, launch.steps.stop);
}

}  // namespace

Launched LocalBackend::launch(const Launch& launch) {
  const auto& steps = launch.steps;
  const auto& spec = launch.spec;
  Launched launched{.route = spec.route == Route::automatic ? Route::socket : spec.route};
  auto request = with_server(launch, launched.route, true);
  Root root;
  std::vector<PinnedLayer> pins;
  steps.attempt("create", [&] {
    const auto engine = info();
    require_limits(spec, engine);
    if (!request.memory) request.memory = default_memory(engine);
    if (!request.memory) launched.warnings.emplace_back(uncapped_memory_warning);
    root.image = images_.require(request.image);
    if (!launch.resumed.empty()) root.resumed = containers_.require(launch.resumed);
    pins = Layers{store_}.pin(root.layers = root.resumed ? root.resumed->layers : root.image.layers);
  });
  if (launch.preparation)
    root.layers.push_back(pins.emplace_back(obtain_prepared_layer(store_, images_, launch, root.image)).name);

  std::unique_ptr<Bundle> bundle;
  steps.run("create", [&] {
    try {
      bundle = std::make_unique<Bundle>(store_, std::move(request), root, &spec);
      launched.container = bundle->container();
    } catch (const NameInUse&) {
      fail_as_name_in_use(spec.name);
    }
  });
  std::optional<ReadyFifo> ready;
  if (launched.route == Route::socket && !bundle->runtime().is_gvisor())
    ready.emplace(launch.folder.control_dir());
  steps.run("start", [&] { bundle->start(); });
  ServerStart server{*this, launch, launched, false};
  server.connect();
  steps.run("wait", [&] {
    const auto process = containers_.process_of(launched.container.id);
    if (ready && process) ready->wait(process->watch.get());
    server.wait_until_ready();
  });
  return launched;
}

// The reader's root holds the whole of an ended container, so no file of it has to be copied.
std::string LocalBackend::launch_reader(Launch launch, const EndedFiles& files) {
  store_.provide();
  const auto agent = launch.container.file_user;
  const auto name = sha256_hex(join({"reader", std::string{provision::payload_version()},
                                     std::to_string(agent.uid), std::to_string(agent.gid)},
                                    " "));
  const auto write = [&](const fs::path& layer) {
    const auto entries = [&](const layer::Receiver& add) {
      read_own_archive(provision::reader_payload(host_architecture(), agent, {}), add);
      add_mount_points(add);
    };
    store_.run_helper({.job = {.unpack_into = layer}, .entries = entries});
  };
  const auto pin = Layers{store_}.obtain(name, write, {});
  Bundle bundle{store_,
                with_server(launch, launch.spec.route, launch.spec.route == Route::socket),
                {.layers = {name}, .ended_container = files.paths.empty() ? "" : files.container_id}};
  bundle.start();
  return bundle.container().id;
}

}  // namespace sandboxctl::backend::local
