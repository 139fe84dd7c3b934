#include <sys/utsname.h>

#include "backend/kubernetes/isolation.h"
#include "backend/kubernetes/watch.h"
#include "backend/network_rules.h"
#include "base/text.h"
#include "client/lease.h"
#include "provision/images.h"
#include "provision/payload.h"

namespace sandboxctl::backend::kubernetes {
namespace {

constexpr auto architecture_label = "kubernetes.io/arch";

// The loader must be picked before the node is.
std::string architecture_for(const std::string& platform, const Labels& node_selector) {
  if (!platform.empty()) return provision::architecture_of(platform);
  if (node_selector.contains(architecture_label)) return node_selector.at(architecture_label);
  utsname own{};
  ::uname(&own);
  return provision::architecture_of(std::string{"linux/"} + own.machine);
}

PodOptions pod_options(const Launch& launch) {
  using namespace std::chrono_literals;
  const auto& spec = launch.spec;
  PodOptions options{.loader = provision::loader(launch.architecture),
                     .upload_timeout = 65s,
                     .pull = spec.pull,
                     .pull_secrets = spec.pull_secrets,
                     .node_selector = spec.node_selector,
                     .tolerations = spec.tolerations,
                     .disk = launch.disk};
  // The server keeps the exact time, so this deadline allows for the slowest start.
  if (launch.ttl && !launch.install)
    options.deadline = std::chrono::ceil<std::chrono::seconds>(*launch.ttl + (4 * spec.start_timeout) + 1min);
  return options;
}

wire::Config builder_config(const Spec& spec) {
  return {.agent_may_sudo = spec.sudo,
          .workdirs = {wire::starting_folder},
          .lifetime = owned_lifetime(spec.start_timeout, true),
          .is_builder = true};
}

// The builder ends without a reply, so only its successor's refusal shows that it has been replaced.
bool is_replaced(client::Client& client, const std::string& config, const std::stop_token& stop) try {
  client.replace_builder(config, stop);
  return false;
} catch (const SandboxError&) {
  return false;
} catch (const UsageError& error) {
  if (error.code() != ErrorCode::conflict) throw;
  return true;
}

}  // namespace

Spec KubernetesBackend::adapt(Spec spec) const {
  if (!spec.publish.empty()) refuse("--publish", "use 'sandboxctl forward'");
  if (spec.route == Route::socket || spec.route == Route::tcp)
    refuse("--route " + std::string{to_string(spec.route)}, "leave it out");
  if (spec.network != "public" && spec.network != "open" && spec.network != "none")
    refuse("--network " + printable(spec.network), "use public, open, none or a --policy");
  if (spec.run_entrypoint) refuse("--run-entrypoint", "start the command with 'sandboxctl exec'");
  if (spec.pids != Spec{}.pids) refuse("--pids", "leave it out, and set podPidsLimit on the kubelets");
  for (auto& mount : spec.mounts) {
    if (mount.mode == MountMode::rw || mount.mode == MountMode::ro)
      refuse("an " + std::string{to_string(mount.mode)} + " mount",
             "mount with :copy, and take the changes with 'sandboxctl apply'");
    mount.mode = MountMode::copy;
  }
  const auto architecture = architecture_for(spec.platform, spec.node_selector);
  spec.node_selector[architecture_label] = architecture;
  spec.node_selector["kubernetes.io/os"] = "linux";
  return spec;
}

// Only the nodes see the image, so this is all that can be known of it.
Image KubernetesBackend::obtain_image(const WantedImage& wanted, const EventHandler& /*emit*/,
                                      const std::stop_token& /*stop*/) {
  const auto architecture = architecture_for(wanted.platform, wanted.node_selector);
  provision::require_server(architecture);
  return {.id = wanted.reference, .architecture = architecture, .workdir = wire::starting_folder};
}

// A cluster keeps no prepared image. So a pod that installs something starts with a builder as its server,
// which then ends every process and is replaced by the sandbox's own. The network is restricted last, since
// an installation needs it.
Launched KubernetesBackend::launch(const Launch& launch) {
  const auto& spec = launch.spec;
  const auto& steps = launch.steps;
  auto payload = std::async(std::launch::async, provision::payload, launch.architecture);
  auto request = with_server(launch, Route::tunnel, false);
  const auto config = request.env[wire::config_variable];
  if (launch.install) request.env[wire::config_variable] = encode(builder_config(spec));

  Launched launched{.container = {.name = request.name, .labels = request.labels}};
  auto& id = launched.container.id;
  steps.run("create", [&] {
    try {
      id = create(request, pod_options(launch));
    } catch (const UsageError& error) {
      if (error.code() != ErrorCode::name_in_use) throw;
      fail_as_name_in_use(spec.name);
    }
  });
  steps.run("start", [&] { await_running(api_, pod_of(id), spec.start_timeout, steps.emit, steps.stop); });
  steps.run("copy", [&] { upload(id, payload.get()); });
  ServerStart server{*this, launch, launched, false};
  server.connect();
  steps.run("prepare", [&] { server.prepare(*this); });
  if (launch.install) steps.run("install", [&] { install_and_restart(launch, launched.container, config); });
  if (spec.network == "none")
    steps.run("isolate", [&] { isolate(*this, id, spec.start_timeout, steps.stop); });
  if (spec.network == "public")
    steps.run("isolate", [&] {
      restrict_to_public(*this, id, network_rules_for(spec), spec.start_timeout, steps.stop);
    });
  steps.run("wait", [&] { server.wait_until_ready(); });
  return launched;
}

void KubernetesBackend::install_and_restart(const Launch& launch, const Container& container,
                                            const std::string& config) {
  {
    const auto builder = connect(container, {Route::tunnel});
    const client::Lease lease{builder};
    launch.install(*builder);
  }
  // This client does not ask the cluster why a call fails, since these calls are expected to.
  client::Client client{launch.spec.name, tunnel_to(container.id), ""};
  if (!poll_until(Deadline{launch.spec.start_timeout},
                  [&] { return is_replaced(client, config, launch.steps.stop); }))
    fail(ErrorCode::start_failed, "the server did not come back after the installation", "try again");
}

// A cluster cannot make an image, so the reader has the sandbox's, of which it runs nothing. An ended pod has
// no files to copy.
std::string KubernetesBackend::launch_reader(Launch launch, const EndedFiles& /*files*/) {
  const auto& spec = launch.spec;
  launch.architecture = architecture_for(spec.platform, spec.node_selector);
  launch.container.image = spec.image;
  launch.container.runtime = spec.runtime;
  auto id = create(with_server(launch, Route::tunnel, false), pod_options(launch));
  await_running(api_, pod_of(id), spec.start_timeout, launch.steps.emit, {});
  upload(id, provision::reader_payload(launch.architecture, launch.container.file_user, {}));
  return id;
}

}  // namespace sandboxctl::backend::kubernetes
