#include "backend/local/runtime.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::backend::local {
namespace {

std::vector<std::string> cgroup_flags(const Runtime& runtime, const Cgroups& cgroups) {
  if (cgroups.driver == Cgroups::Driver::systemd) return {"--systemd-cgroup"};
  if (cgroups.are_made_by_runtime()) return {};
  if (runtime.is_crun()) return {"--cgroup-manager=disabled"};
  return {runtime.is_gvisor() ? "--ignore-cgroups" : "--rootless=true"};
}

}  // namespace

// The other runtimes have many threads, which would count against --pids in the helper's cgroups.
Cgroups Runtime::cgroups() const {
  auto chosen = find_cgroups();
  if (is_crun() && !chosen.is_v2 && chosen.driver == Cgroups::Driver::cgroupfs)
    chosen.driver = Cgroups::Driver::helper;
  return chosen;
}

fs::path Runtime::state_of(const Store& store, const std::string& id) {
  return store / "containers" / id / id;
}

wire::HostJob Runtime::job(const Store& store, const std::string& id, bool has_network,
                           const std::vector<std::string>& arguments) const {
  const auto cgroups = this->cgroups();
  auto argv = cgroup_flags(*this, cgroups);
  argv.insert(argv.begin(), {program, "--root", state_of(store, id).parent_path()});
  // gVisor would otherwise keep changed files to itself, and send packets past the namespace's rules.
  if (is_gvisor())
    argv.insert(argv.end(),
                {"--overlay2=none", "--host-uds=create", has_network ? "--network=host" : "--network=none"});
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return {.cgroups = cgroups.folders_for(id),
          .protects_cgroups = !cgroups.are_made_by_runtime() && !is_crun(),
          // crun refuses a host on which that tree has a controller.
          .hides_unified_cgroup = cgroups.is_hybrid && is_crun(),
          .runtime = std::move(argv)};
}

Runtime find_runtime(const std::string& name) {
  if (const auto chosen = name.empty() ? variable("SANDBOXCTL_RUNTIME") : name) {
    if (auto program = find_installed(*chosen)) return {std::move(*program)};
    fail(ErrorCode::invalid_argument, "the runtime " + in_quotes(printable(*chosen)) + " is not on PATH",
         "install it, or name crun, runc or runsc");
  }
  for (const auto* usual : {"crun", "runc"}) {
    if (auto program = find_installed(usual)) return {std::move(*program)};
  }
  fail(ErrorCode::engine_unreachable, "the local engine needs crun or runc, and neither is installed",
       "run 'sudo apt-get install crun passt uidmap', or use Docker or Podman");
}

}  // namespace sandboxctl::backend::local
