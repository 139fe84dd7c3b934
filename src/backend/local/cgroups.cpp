#include "backend/local/cgroups.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "backend/local/store.h"
#include "backend/local/user_namespace.h"
#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::backend::local {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 3> controller_of_limit{
    {{"cpus", "cpu"}, {"memory", "memory"}, {"pids", "pids"}}};

fs::path cgroup_root() { return "/sys/fs/cgroup"; }

std::string cgroup_name(const std::string& id) { return "sandboxctl-" + id; }

bool is_cgroup2(const fs::path& path) {
  struct statfs system{};
  return ::statfs(path.c_str(), &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
}

bool is_writable(const fs::path& path) { return ::access(path.c_str(), W_OK) == 0; }

std::string controllers_of_v1(Cgroups& cgroups) {
  const auto root = cgroup_root();
  if (is_rootless() || !is_writable(root / "devices")) return {};
  cgroups.driver = Cgroups::Driver::cgroupfs;
  cgroups.limits_swap = is_writable(root / "memory/memory.memsw.limit_in_bytes");
  return std::string{is_writable(root / "cpu/cpu.cfs_quota_us") ? "cpu " : ""} +
         (is_writable(root / "memory") ? "memory " : "") + (is_writable(root / "pids") ? "pids" : "");
}

std::string controllers_of_v2(Cgroups& cgroups) {
  const auto root = cgroup_root();
  cgroups.limits_swap = true;
  if (is_rootless()) {
    const auto uid = std::to_string(::geteuid());
    if (!is_writable("/run/user/" + uid + "/bus") || !find_installed("systemd-run")) return {};
    cgroups.driver = Cgroups::Driver::user_scope;
    const auto manager = root / "user.slice" / ("user-" + uid + ".slice") / ("user@" + uid + ".service");
    return read_whole_file(manager / "cgroup.controllers").value_or("");
  }
  if (!is_writable(root)) return {};
  const bool has_systemd = fs::exists("/run/systemd/system") && fs::exists("/run/dbus/system_bus_socket");
  // The root of a container's tree can pass on no controller while it has processes of its own.
  if (!has_systemd && fs::exists(root / "cgroup.type") &&
      !read_whole_file(root / "cgroup.procs").value_or("").empty())
    return {};
  cgroups.driver = has_systemd ? Cgroups::Driver::systemd : Cgroups::Driver::cgroupfs;
  return read_whole_file(root / "cgroup.controllers").value_or("");
}

Cgroups detect_cgroups() {
  Cgroups cgroups{.is_v2 = is_cgroup2(cgroup_root()), .is_hybrid = is_cgroup2(cgroup_root() / "unified")};
  const auto text = cgroups.is_v2 ? controllers_of_v2(cgroups) : controllers_of_v1(cgroups);
  const auto controllers = split(trim(text), ' ');
  for (const auto& [limit, controller] : controller_of_limit) {
    if (std::ranges::count(controllers, controller) == 0) cgroups.missing_limits.push_back(limit);
  }
  return cgroups;
}

}  // namespace

const Cgroups& find_cgroups() {
  static const auto cgroups = detect_cgroups();
  return cgroups;
}

bool Cgroups::can_limit(const std::string& limit) const {
  return std::ranges::count(missing_limits, limit) == 0;
}

std::string Cgroups::path_for(const std::string& id) const {
  return driver == Driver::systemd ? "system.slice:sandboxctl:" + id : "/" + cgroup_name(id);
}

// Without Delegate, systemd would end the whole scope when one process runs out of memory.
std::vector<std::string> Cgroups::scope_command(const std::string& id,
                                                const ContainerRequest& request) const {
  if (driver != Driver::user_scope) return {};
  std::vector<std::string> argv{find_installed("systemd-run").value_or(""),
                                "--user",
                                "--scope",
                                "--quiet",
                                "--collect",
                                "--unit=" + cgroup_name(id),
                                "--property=Delegate=yes",
                                "--property=TasksMax=" + std::to_string(request.pids)};
  if (request.memory) {
    argv.insert(argv.end(),
                {"--property=MemoryMax=" + std::to_string(*request.memory), "--property=MemorySwapMax=0"});
  }
  if (request.cpus)
    argv.push_back("--property=CPUQuota=" + std::to_string(std::lround(*request.cpus * 100)) + "%");
  return argv;
}

std::vector<std::string> Cgroups::folders_for(const std::string& id) const {
  if (driver != Driver::helper) return {};
  std::vector<std::string> folders{cgroup_root() / "devices" / cgroup_name(id)};
  for (const auto& [limit, controller] : controller_of_limit) {
    if (can_limit(limit)) folders.push_back(cgroup_root() / controller / cgroup_name(id));
  }
  return folders;
}

void Cgroups::make(const std::string& id, const ContainerRequest& request) const {
  if (driver != Driver::helper) return;
  for (const auto& folder : folders_for(id)) fs::create_directory(folder);
  const auto set = [&](const std::string& file, std::string_view value) {
    const auto path = cgroup_root() / file.substr(0, file.find('.')) / cgroup_name(id) / file;
    write_all(open_file(path, O_WRONLY).get(), value, std::string{value} + " to " + file);
  };
  set("devices.deny", "a");
  // Root may make any device, and open only null, zero, full, the two random ones and the terminals.
  for (const auto* rule : {"c *:* m", "b *:* m", "c 1:3 rw", "c 1:5 rw", "c 1:7 rw", "c 1:8 rw", "c 1:9 rw",
                           "c 5:0 rw", "c 5:2 rw", "c 136:* rw"})
    set("devices.allow", rule);
  if (can_limit("pids")) set("pids.max", std::to_string(request.pids));
  if (request.cpus) set("cpu.cfs_quota_us", std::to_string(std::llround(*request.cpus * cpu_period_us)));
  if (request.memory) set("memory.limit_in_bytes", std::to_string(*request.memory));
  if (request.memory && limits_swap) set("memory.memsw.limit_in_bytes", std::to_string(*request.memory));
}

std::vector<std::string> Cgroups::left_by(const std::string& id) const {
  auto folders = folders_for(id);
  if (driver != Driver::cgroupfs) return folders;
  for (const auto& hierarchy : is_v2 ? std::vector<std::string>{"."} : names_in(cgroup_root()))
    folders.push_back(cgroup_root() / hierarchy / cgroup_name(id));
  return folders;
}

}  // namespace sandboxctl::backend::local
