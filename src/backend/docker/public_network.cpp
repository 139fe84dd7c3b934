#include "backend/docker/public_network.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "backend/docker/images.h"
#include "backend/docker/temp_container.h"
#include "backend/network_rules.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "net/network.h"
#include "provision/images.h"
#include "provision/payload.h"
#include "spec/allowed_host.h"

namespace sandboxctl::backend::docker {
namespace {

std::vector<IpAddress> addresses_of_engine_host(const DockerBackend& backend) {
  if (backend.local_path()) return addresses_of_this_machine();
  std::vector<IpAddress> addresses;
  if (const auto server = spec::server_in(backend.address())) {
    for (const auto& one : outside_addresses(server->host, net::host_network().resolve)) {
      if (const auto address = parse_address(one)) addresses.push_back(*address);
    }
  }
  return addresses;
}

std::string encoded_rules(const DockerBackend& backend, const Spec& spec) {
  auto rules = network_rules_for(spec);
  deny_host(rules, addresses_of_engine_host(backend));
  return encode(rules);
}

std::string_view launcher_for(const Info& info) {
  return provision::static_server(provision::architecture_of("linux/" + info.architecture));
}

}  // namespace

bool can_use_launcher(DockerBackend& backend, const Launch& launch) {
  // With SYS_PTRACE, root could take over the launcher before it has dropped NET_ADMIN.
  if (!launch.spec.runtime.empty() || std::ranges::count(launch.spec.cap_add, "SYS_PTRACE") > 0) return false;
  const auto traits = backend.traits();
  struct statvfs filesystem{};
  return !backend.api().is_podman() && traits.has_default_runtime_and_seccomp && !traits.info.has_selinux &&
         !traits.info.remaps_users && !launcher_for(traits.info).empty() &&
         ::statvfs(launch.folder.path().c_str(), &filesystem) == 0 && (filesystem.f_flag & ST_NOEXEC) == 0;
}

void start_through_launcher(ContainerRequest& request, DockerBackend& backend, const Launch& launch) {
  const auto launcher = launch.folder.launcher();
  replace_file(launcher, launcher_for(backend.info()));
  check(::chmod(launcher.c_str(), 0500), "make the launcher executable");
  request.binds.push_back({launcher, wire::launcher_path, true});
  request.cap_add.emplace_back("NET_ADMIN");
  request.entrypoint.insert(request.entrypoint.begin(),
                            {wire::launcher_path, "restrict-network", encoded_rules(backend, launch.spec)});
}

void restrict_from_temp_container(DockerBackend& backend, const std::string& id, const Spec& spec,
                                  const EventHandler& emit) {
  const auto image = empty_image(*backend.images());
  const TempContainer temporary{
      backend,
      {.image = image.id,
       .entrypoint = {wire::server_path, "restrict-network", encoded_rules(backend, spec)},
       .network_of = id,
       .cap_add = {"NET_ADMIN"}},
      emit};
  temporary.run_server(image, spec.start_timeout);
  // The sandbox's server checks the rules itself, so only a reported failure matters here.
  if (const auto log = backend.logs(temporary.id()); contains(log, wire::network_rules_failure))
    fail_to_restrict(printable(trim(log)));
}

std::unique_ptr<TempContainer> hold_public_network(DockerBackend& backend, const Spec& spec) {
  const auto image = empty_image(*backend.images());
  auto holder = std::make_unique<TempContainer>(
      backend,
      ContainerRequest{.image = image.id,
                       .entrypoint = {wire::server_path, "hold-network", encoded_rules(backend, spec)},
                       .network = "open",
                       .cap_add = {"NET_ADMIN"}},
      [](EventLevel, std::string_view) {});
  holder->run_server(image, {});
  std::string log;
  poll_until(Deadline{spec.start_timeout}, [&] {
    log = backend.logs(holder->id());
    return log.ends_with('\n');
  });
  if (log != wire::network_held) fail_to_restrict(printable(trim(log)));
  return holder;
}

// A restart of the container drops the rules, and its server then waits for them.
void DockerBackend::reattach(const Container& container, const Spec& spec, client::Client& client,
                             const EventHandler& emit) {
  if (spec.network != "public" || container.program == wire::launcher_path) return;
  try {
    if (!client.health({}).awaits_network_rules) return;
  } catch (const Error&) {
    // The work of a sandbox whose server does not answer must still be reachable.
    return;
  }
  restrict_from_temp_container(*this, container.id, spec, emit);
}

}  // namespace sandboxctl::backend::docker
