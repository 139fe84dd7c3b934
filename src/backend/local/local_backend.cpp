#include "backend/local/local_backend.h"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <sandboxctl/sandboxctl.h>

#include "backend/limits.h"
#include "backend/local/cgroups.h"
#include "backend/local/user_namespace.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/socket.h"
#include "base/text.h"
#include "spec/privileges.h"
#include "wire/requests.h"

namespace sandboxctl::backend::local {
namespace {

constexpr std::string_view address_prefix = "local://";

fs::path store_path(std::string_view address) {
  if (!address.empty() && address != "local" && address != address_prefix) {
    const fs::path named{address.starts_with(address_prefix) ? address.substr(address_prefix.size())
                                                             : address};
    wire::validate_text(named.native(), "the store's path");
    if (named.is_absolute()) return (named / "").lexically_normal().parent_path();
    fail(ErrorCode::invalid_argument,
         "the store's path " + in_quotes(printable(named.native())) + " is not absolute",
         "write local, or local:///PATH with three slashes");
  }
  if (!is_rootless()) return "/var/lib/sandboxctl";
  if (const auto data = variable("XDG_DATA_HOME")) return fs::absolute(*data) / "sandboxctl";
  if (const auto home = variable("HOME")) return fs::absolute(*home) / ".local/share/sandboxctl";
  fail(ErrorCode::invalid_argument, "the local engine has no store, because HOME is not set",
       "name one with --engine local:///PATH");
}

}  // namespace

bool is_address(std::string_view address) { return address == "local" || address.starts_with("local:"); }

LocalBackend::LocalBackend(const std::string& address, std::chrono::milliseconds timeout,
                           state::StateFolder state)
    : store_(store_path(address)), images_(store_, OtherEngines{timeout, std::move(state)}) {}

Features LocalBackend::features() const {
  return {.name = "the local engine",
          .mounts_host_files = true,
          .keeps_ended_files = true,
          .runs_on_one_host = true,
          .limits_pids = true,
          .merges_layers = true,
          .shares_volume_layers = is_root_of_host()};
}

Spec LocalBackend::adapt(Spec spec) const {
  refuse_settings_of_clusters(spec);
  if (spec.network != "public" && spec.network != "open" && spec.network != "none" && spec.network != "host")
    refuse("the named network " + in_quotes(printable(spec.network)),
           "write public, open or none, or use Docker");
  // Only a cgroup keeps root from opening a device that it has made.
  for (const auto& name : spec.cap_add) {
    const auto capability = spec::normal_capability(name);
    if ((capability == "MKNOD" || capability == "ALL") && !is_rootless() &&
        !find_cgroups().are_made_by_runtime())
      refuse("--cap-add " + name + " with no cgroups", "leave it out");
  }
  // The store must exist before the mounts are checked against it.
  if (!spec.mounts.empty()) store_.provide();
  return spec;
}

Info LocalBackend::info() {
  const auto runtime = find_runtime("");
  store_.provide();
  struct sysinfo machine{};
  ::sysinfo(&machine);
  return {.product = "sandboxctl's local engine",
          .version = std::string{version()} + " with " + runtime.program.filename().string(),
          .architecture = host_architecture(),
          .is_rootless = is_rootless(),
          .memory = std::uint64_t{machine.totalram} * machine.mem_unit,
          .cores = static_cast<double>(::get_nprocs()),
          .missing_limits = find_cgroups().missing_limits};
}

std::string LocalBackend::check_permissions() {
  store_.provide();
  return is_rootless() ? "uid " + std::to_string(::geteuid()) + " has subordinate ids and a user namespace"
                       : "root may make containers";
}

std::vector<Finding> LocalBackend::diagnose() { return {describe_limits(info())}; }

LinkAddresses LocalBackend::link_containers(const std::vector<std::string>& ids, const Links& links,
                                            const EventHandler& /*emit*/, const std::stop_token& /*stop*/) {
  wire::HostJob job{.links = links};
  for (const auto& id : ids) job.linked.push_back(containers_.require_process(id).pid);
  store_.run_helper({std::move(job)});
  return addresses_on(links);
}

// Another process may have started the container, in a user namespace of its own.
UniqueFd LocalBackend::open_stream(const std::string& id, const std::vector<std::string>& argv) {
  const auto process = containers_.require_process(id);
  const auto record = containers_.require(id);
  std::vector<std::string> arguments{"exec", id};
  arguments.insert(arguments.end(), argv.begin(), argv.end());
  const auto user_namespace = is_rootless() && !record.runtime.is_gvisor()
                                  ? open_file("/proc/" + std::to_string(process.pid) + "/ns/user", O_RDONLY)
                                  : UniqueFd{};
  auto [ours, theirs] = make_socket_pair();
  const Helper helper{store_.helper_program(),
                      {.job = record.runtime.job(store_, id, record.has_network, arguments),
                       .input = theirs.get(),
                       .output = theirs.get(),
                       .user_namespace = user_namespace.get()}};
  return std::move(ours);
}

std::optional<Container> LocalBackend::find(const std::string& container) {
  auto record = containers_.find(container);
  return record ? std::optional{std::move(record->container)} : std::nullopt;
}

std::vector<Container> LocalBackend::list(const std::string& with_label) {
  const auto key = with_label.substr(0, with_label.find('='));
  std::vector<Container> chosen;
  for (auto& record : containers_.list()) {
    const auto label = record.container.labels.find(key);
    if (label != record.container.labels.end() &&
        (key == with_label || key + "=" + label->second == with_label))
      chosen.push_back(std::move(record.container));
  }
  return chosen;
}

std::uint64_t LocalBackend::written_bytes(const std::string& id) try {
  return store_.measure(containers_.files_of(id));
} catch (const Error& error) {
  // Folders that are too deep to measure could hide any amount.
  if (error.code() == ErrorCode::limit_exceeded) return std::uint64_t{1} << 50U;
  if (error.code() == ErrorCode::not_found) return 0;
  throw;
}

void LocalBackend::empty_as_root(const fs::path& folder, const EventHandler& /*emit*/) {
  std::vector<fs::path> trees;
  for (const auto& name : names_in(folder)) trees.push_back(folder / name);
  store_.remove(trees);
}

}  // namespace sandboxctl::backend::local
