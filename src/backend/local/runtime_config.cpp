#include "backend/local/runtime_config.h"

#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "backend/local/seccomp.h"
#include "backend/local/user_namespace.h"
#include "base/text.h"
#include "spec/privileges.h"

namespace sandboxctl::backend::local {
namespace {

// These tell of the host's kernel, hardware or keys.
constexpr std::string_view masked_paths =
    "/proc/acpi /proc/asound /proc/interrupts /proc/kcore /proc/keys /proc/latency_stats /proc/sched_debug "
    "/proc/scsi /proc/timer_list /proc/timer_stats /sys/devices/virtual/powercap /sys/firmware";
constexpr std::string_view read_only_paths = "/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger";

// ALL stands for those that this process can pass on.
std::vector<std::string> capabilities_of(const ContainerRequest& request) {
  const auto is_added = [&](std::string_view name) { return std::ranges::count(request.cap_add, name) > 0; };
  std::vector<std::string> chosen;
  for (int number = 0; const auto name : spec::capabilities_by_number()) {
    if (spec::is_usual_capability(name) || is_added(name) ||
        (is_added("ALL") && (is_rootless() || ::prctl(PR_CAPBSET_READ, number, 0, 0, 0) == 1)))
      chosen.emplace_back(name);
    ++number;
  }
  return chosen;
}

wire::Json process_of(const ContainerRequest& request, std::vector<std::string> capabilities) {
  for (auto& name : capabilities) name.insert(0, "CAP_");
  auto env = wire::Json::array();
  for (const auto& [name, value] : request.env) env.push_back(std::string{name}.append("=").append(value));
  return {{"user", {{"uid", 0}, {"gid", 0}, {"additionalGids", wire::Json::array({0})}}},
          {"args", request.entrypoint},
          {"env", std::move(env)},
          {"cwd", "/"},
          {"capabilities",
           {{"bounding", capabilities}, {"effective", capabilities}, {"permitted", capabilities}}},
          {"noNewPrivileges", !request.allows_setuid}};
}

// In a user namespace, a mount can be made read-only only if it keeps these options.
std::string restrictions_of(const std::string& path) {
  struct statvfs mount{};
  ::statvfs(path.c_str(), &mount);
  const auto option = [&](unsigned flag, const char* name) {
    return std::string{(mount.f_flag & flag) != 0 ? name : ""};
  };
  return option(ST_NOSUID, ",nosuid") + option(ST_NODEV, ",nodev") + option(ST_NOEXEC, ",noexec");
}

wire::Json mounts_of(const ContainerRequest& request, const Cgroups& cgroups) {
  auto mounts = wire::Json::array();
  const auto add = [&](const std::string& type, const std::string& source, const std::string& target,
                       const std::string& options) {
    mounts.push_back(
        {{"type", type}, {"source", source}, {"destination", target}, {"options", split(options, ',')}});
  };
  add("proc", "proc", "/proc", "nosuid,noexec,nodev");
  add("tmpfs", "tmpfs", "/dev", "nosuid,strictatime,mode=755,size=65536k");
  add("devpts", "devpts", "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,gid=5");
  add("tmpfs", "shm", "/dev/shm",
      "nosuid,noexec,nodev,mode=1777,size=" + std::to_string(request.shm_size.value_or(64 * MiB)));
  add("mqueue", "mqueue", "/dev/mqueue", "nosuid,noexec,nodev");
  add("sysfs", "sysfs", "/sys", "nosuid,noexec,nodev,ro");
  // With no cgroup of its own, the server would take the caller's counts for the sandbox's.
  if (cgroups.driver != Cgroups::Driver::none)
    add("cgroup", "cgroup", "/sys/fs/cgroup", "nosuid,noexec,nodev,ro");
  const auto fixed = static_cast<std::ptrdiff_t>(mounts.size());
  // A bind is not recursive, since the mounts below a read-only one would stay writable.
  for (const auto& bind : request.binds)
    add("bind", bind.source, bind.target,
        bind.read_only ? "bind,ro" + restrictions_of(bind.source) : "bind,rw");
  for (const auto& [target, options] : request.tmpfs) add("tmpfs", "tmpfs", target, options);
  // A mount comes after the one that holds it.
  std::sort(mounts.begin() + fixed, mounts.end(),
            [](const auto& one, const auto& other) { return one["destination"] < other["destination"]; });
  return mounts;
}

// The runtime adds the usual devices, such as /dev/null, to this list.
wire::Json resources_of(const ContainerRequest& request, const Cgroups& cgroups) {
  wire::Json resources;
  resources["devices"].push_back({{"allow", false}, {"access", "rwm"}});
  resources["devices"].push_back({{"allow", true}, {"type", "c"}, {"access", "m"}});
  resources["devices"].push_back({{"allow", true}, {"type", "b"}, {"access", "m"}});
  if (cgroups.can_limit("pids")) resources["pids"]["limit"] = request.pids;
  if (request.cpus)
    resources["cpu"] = {{"period", cpu_period_us}, {"quota", std::llround(*request.cpus * cpu_period_us)}};
  if (request.memory) resources["memory"]["limit"] = *request.memory;
  if (request.memory && cgroups.limits_swap) resources["memory"]["swap"] = *request.memory;
  return resources;
}

// The range must be one on the host too, so an ordinary user's holds only the agent's group.
std::string pingable_groups() {
  return is_rootless() ? std::to_string(::getegid()) + " " + std::to_string(::getegid()) : "0 65535";
}

wire::Json namespaces_of(const RuntimeConfig& config) {
  auto namespaces = wire::Json::array();
  for (const auto* type : {"pid", "ipc", "uts", "mount", "cgroup", "network"})
    namespaces.push_back({{"type", type}});
  if (!config.network_namespace.empty()) namespaces.back()["path"] = config.network_namespace;
  return namespaces;
}

}  // namespace

std::string encode(const RuntimeConfig& config) {
  const auto& request = config.request;
  const auto& cgroups = config.cgroups;
  const auto capabilities = capabilities_of(request);
  // As in Docker, the agent may listen on a low port, and ping.
  const wire::Json sysctl{{"net.ipv4.ip_unprivileged_port_start", "0"},
                          {"net.ipv4.ping_group_range", pingable_groups()}};
  wire::Json on_linux{{"namespaces", namespaces_of(config)},
                      {"maskedPaths", split(masked_paths, ' ')},
                      {"readonlyPaths", split(read_only_paths, ' ')},
                      {"sysctl", sysctl},
                      {"seccomp", seccomp_profile(capabilities)}};
  if (cgroups.are_made_by_runtime()) {
    on_linux["cgroupsPath"] = cgroups.path_for(config.id);
    on_linux["resources"] = resources_of(request, cgroups);
  }
  auto annotations = wire::Json::object();
  if (const auto filter = config.find_compiled_filter(wire::dump(on_linux["seccomp"])); !filter.empty())
    annotations["run.oci.seccomp_bpf_data"] = to_base64(filter);
  return wire::dump({{"ociVersion", "1.0.2"},
                     {"annotations", std::move(annotations)},
                     {"root", {{"path", "rootfs"}}},
                     {"hostname", config.hostname},
                     {"process", process_of(request, capabilities)},
                     {"mounts", mounts_of(request, cgroups)},
                     {"linux", std::move(on_linux)}});
}

}  // namespace sandboxctl::backend::local
