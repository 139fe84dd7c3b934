#include "sandbox/cluster/fit.h"

#include <sys/utsname.h>

#include "base/text.h"
#include "provision/images.h"
#include "provision/payload.h"
#include "wire/config.h"

namespace sandboxctl::sandbox {
namespace {

constexpr auto architecture_label = "kubernetes.io/arch";

// The loader must be picked before the node is.
std::string architecture_for(const Spec& spec) {
  if (!spec.platform.empty()) return provision::architecture_of(spec.platform);
  if (spec.node_selector.contains(architecture_label)) return spec.node_selector.at(architecture_label);
  utsname own{};
  ::uname(&own);
  return provision::architecture_of(std::string{"linux/"} + own.machine);
}

}  // namespace

void refuse_on_cluster(const Manager::Host& host, const std::string& what, const std::string& instead) {
  if (host.engine->cluster() != nullptr)
    fail(ErrorCode::unsupported, what + " cannot work on Kubernetes", instead);
}

Spec fit_to_cluster(const Manager::Host& host, Spec spec) {
  const auto refuse_if = [&](bool is_asked, const std::string& what, const std::string& instead) {
    if (is_asked) refuse_on_cluster(host, what, instead);
  };
  refuse_if(!spec.build.empty(), "--build", "build the image, push it to a registry, and give --image");
  refuse_if(!spec.publish.empty(), "--publish", "use 'sandboxctl forward'");
  refuse_if(spec.route == Route::socket || spec.route == Route::tcp,
            "--route " + std::string{to_string(spec.route)}, "leave it out");
  refuse_if(spec.network != "open" && spec.network != "none", "--network " + printable(spec.network),
            "use open, none or a --policy");
  refuse_if(spec.run_entrypoint, "--run-entrypoint", "start the command with 'sandboxctl exec'");
  refuse_if(spec.pids != Spec{}.pids, "--pids", "leave it out, and set podPidsLimit on the kubelets");
  for (auto& mount : spec.mounts) {
    refuse_if(mount.mode == MountMode::rw || mount.mode == MountMode::ro,
              "an " + std::string{to_string(mount.mode)} + " mount",
              "mount with :copy, and take the changes with 'sandboxctl apply'");
    mount.mode = MountMode::copy;
  }
  spec.node_selector[architecture_label] = architecture_for(spec);
  spec.node_selector["kubernetes.io/os"] = "linux";
  return spec;
}

engine::Image image_on_nodes(const std::string& reference, const Spec& spec) {
  const auto architecture = architecture_for(spec);
  provision::require_server(architecture);
  return {.id = reference, .architecture = architecture, .workdir = wire::starting_folder};
}

}  // namespace sandboxctl::sandbox
