#include "spec/resolve.h"

#include <algorithm>
#include <set>

#include "base/ip_address.h"
#include "base/names.h"
#include "base/random.h"
#include "base/text.h"
#include "provision/images.h"
#include "provision/installer.h"
#include "spec/allowed_host.h"
#include "spec/build_secret.h"
#include "spec/privileges.h"
#include "spec/toleration.h"
#include "wire/config.h"
#include "wire/limits.h"
#include "wire/requests.h"
#include "wire/settings.h"
#include "workspace/ignore.h"

namespace sandboxctl {
namespace {

constexpr auto route_names = names<Route>("auto", "socket", "tunnel", "tcp");
constexpr auto pull_names = names<PullPolicy>("missing", "always", "never");

// Linux passes a program at most 128 KiB in one variable.
constexpr std::size_t largest_settings = 112 * KiB;

void require(bool holds, const std::string& message, const std::string& hint) {
  if (!holds) fail(ErrorCode::invalid_argument, message, hint);
}

void check_limits(const Spec& spec) {
  require(!spec.cpus || (*spec.cpus >= 0.01 && *spec.cpus <= 4096), "cpus must be from 0.01 to 4096",
          "give a number of cores, such as 2 or 0.5");
  require(!spec.memory || *spec.memory >= 16 * MiB, "memory must be at least 16 MiB",
          "give a unit, as in 512MiB");
  require(!spec.shm_size || *spec.shm_size >= 4 * KiB, "shm-size must be at least 4 KiB",
          "give a unit, as in 1GiB");
  require(spec.pids >= 32 && spec.pids <= 4'000'000, "pids must be from 32 to 4000000",
          "the default is 4096");
  require(spec.start_timeout.count() > 0 && spec.start_timeout <= wire::limits::timeout,
          "the start timeout must be from 1 ms to a year", "the default is 60s");
  for (const auto limit : {spec.ttl, spec.idle_timeout}) {
    require(!limit || (*limit >= std::chrono::seconds{1} && *limit <= wire::limits::timeout),
            "the ttl and the idle timeout must be from 1 s to a year", "leave it out for no limit");
  }
}

// With one of these, root can leave the container.
bool allows_escape(const std::string& capability) {
  return is_among(capability, "ALL BPF DAC_READ_SEARCH SYS_ADMIN SYS_MODULE SYS_RAWIO");
}

void check_public_network(const Spec& spec) {
  require(spec.allow_hosts.size() <= 100, "there are over 100 hosts to allow",
          "give ranges, as in 10.1.0.0/16");
  for (const auto& host : spec.allow_hosts) {
    const auto range = parse_range(spec::parse_allowed_host(host).host);
    // The server knows its rules by the last addresses of IPv4.
    require(!range || !range->holds(parse_address("255.255.255.254").value_or(IpAddress{})),
            "--allow-host " + host + " is too wide", "name the private ranges, or use --network open");
  }
  require(spec.allow_hosts.empty() || spec.network != "none", "--allow-host needs a network",
          "leave out --network none");
  if (spec.network != "public" || spec::has_policy(spec)) return;
  for (const auto& name : spec.cap_add) {
    const auto capability = spec::normal_capability(name);
    require(!allows_escape(capability) && !is_among(capability, "NET_ADMIN NET_RAW"),
            "with " + capability + ", the sandbox cannot be kept from private addresses",
            "add --network open to let it reach them, or --network none");
  }
}

void check_network(const Spec& spec) {
  check_public_network(spec);
  wire::validate_name(spec.network, "network name");
  require(spec.network != "host", "a sandbox cannot share the host's network", "use --network open");
  require(spec.route != Route::tcp || spec.network != "none", "the tcp route needs a network",
          "leave out --route tcp, or --network none");
  require(spec.publish.empty() || spec.network != "none", "a published port needs a network",
          "use 'sandboxctl forward', which needs none");
  for (const auto& port : spec.publish) {
    require(port.guest != 0 && port.guest != wire::tcp_port,
            "port " + std::to_string(port.guest) + " cannot be published",
            "for the server's own port, use --route tcp");
  }
}

void check_under_policy(const Spec& spec) {
  require(is_among(spec.network, "public open none"), "under a policy a sandbox can join no network",
          "leave out --network, and name what it needs under 'services'");
  require(spec.allow_hosts.empty(), "under a policy, the policy alone says what a sandbox may reach",
          "leave out --allow-host, and name the host under 'services'");
  require(spec.route != Route::tcp && spec.publish.empty(),
          "under a policy a sandbox has no port on the host",
          "leave out --route tcp and --publish; 'sandboxctl forward' works");
  for (const auto& name : spec.cap_add) {
    const auto capability = spec::normal_capability(name);
    require(!allows_escape(capability), "with " + capability + ", no policy can be enforced",
            "leave out that --cap-add");
  }
  if (spec.stray_paths.empty()) return;
  fail(ErrorCode::invalid_argument,
       "under a policy, the spec file may not name " + spec.stray_paths.front().string() +
           ", which is outside its folder",
       "if you mean it, take it out of the file and give it as a flag");
}

void check_texts(const Spec& spec) {
  wire::validate_environment(spec.env);
  for (const auto& pattern : spec.show_secrets) workspace::IgnoreFile::as_meant(pattern, "--show-secret");
  for (const auto& line : spec.init) wire::validate_text(line, "an init line");
  for (const auto& [key, value] : spec.labels) {
    wire::validate_text(key + value, "a label");
    require(!key.empty() && !key.starts_with(spec::label_prefix),
            in_quotes(key) + " cannot be a label's name",
            "use a name that does not start with 'sandboxctl.'");
  }
  if (wire::encode(wire::Settings{.env = spec.env, .init = spec.init}).size() > largest_settings) {
    fail(ErrorCode::limit_exceeded, "the variables and init lines take over " + format_size(largest_settings),
         "put large values in a file");
  }
}

void check_installs(const Spec& spec) {
  if (spec.packages.size() > 1000 || spec.tools.size() > 100) {
    fail(ErrorCode::limit_exceeded, "there are over 1000 packages or 100 tools",
         "put them in a Dockerfile, for --build");
  }
  for (const auto& package : spec.packages) provision::check_package_name(package);
  std::set<std::string> names;
  for (const auto& tool : spec.tools) {
    spec::check_tool(tool);
    require(names.insert(tool.name).second, "the tool " + in_quotes(tool.name) + " is given twice",
            "keep one");
  }
}

void check_project(const Spec& spec) {
  const bool has_files = spec::has_project(spec);
  require(spec.compose.empty() || spec.devcontainer.empty(),
          "both a Compose file and a devcontainer.json are given",
          "keep one; a devcontainer.json can name Compose files");
  require(!spec.compose.empty() || spec.service.empty(), "--service needs a Compose file",
          "add --compose FILE");
  require(has_files || (spec.profiles.empty() && spec.variables.empty() && spec.skipped_keys.empty() &&
                        spec.trusted_keys.empty()),
          "--profile, --var, --skip-key and --trust-key are for a project's files",
          "add --compose or --devcontainer");
  require(!has_files || !spec.run_entrypoint, "a project's files say which command runs",
          "leave out --run-entrypoint");
  require(has_files || !spec.build.empty() ||
              (spec.build_args.empty() && spec.build_target.empty() && spec.build_secrets.empty()),
          "--build-arg, --build-target and --build-secret need a Dockerfile", "add --build");
  for (const auto& key : spec.trusted_keys) {
    require(is_among(key, "build.network external features initializeCommand"),
            in_quotes(printable(key)) + " cannot be trusted",
            "name build.network, external, features or initializeCommand");
  }
}

}  // namespace

void spec::check_tool(const Tool& tool) {
  require(!tool.name.empty() && tool.name.size() <= 100 && printable(tool.name) == tool.name &&
              !contains(tool.name, "\n"),
          in_quotes(printable(tool.name)) + " cannot be a tool's name", "give it one short line");
  wire::validate_text(tool.description + tool.usage, "a tool's description or usage");
  for (const auto& need : tool.needs) {
    if (need != "root") normal_capability(need);
  }
  for (const auto* lists : {&tool.packages, &tool.uninstall_packages}) {
    for (const auto& list : *lists) std::ranges::for_each(list.second, provision::check_package_name);
  }
  for (const auto& name : tool.env_variables) {
    constexpr auto letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    require(!name.empty() && name.find_first_not_of(letters) == std::string::npos,
            in_quotes(printable(name)) + " is not a variable's name",
            "list only names; the values come from your environment");
  }
  for (const auto& file : tool.files) {
    workspace::normal_guest_path(file.destination);
    require(file.permissions <= 7, "a file's permissions are not from 0 to 7", "give 7 for a program");
  }
}

Route parse_route(std::string_view text) { return route_names.parse(text, "a route"); }

PullPolicy parse_pull_policy(std::string_view text) { return pull_names.parse(text, "a pull policy"); }

std::string_view to_string(Route route) { return route_names.of(route); }

std::string_view to_string(PullPolicy policy) { return pull_names.of(policy); }

void spec::check_values(const Spec& spec) {
  if (!spec.name.empty()) wire::validate_name(spec.name, "sandbox name");
  provision::resolve_image(spec.image);
  provision::architecture_of(spec.platform);
  check_limits(spec);
  if (has_policy(spec)) check_under_policy(spec);
  check_network(spec);
  check_texts(spec);
  check_installs(spec);
  require(spec.build.empty() || spec.image == Spec{}.image, "both an image and a Dockerfile are given",
          "keep one");
  for (const auto& name : spec.cap_add) normal_capability(name);
  if (!spec.runtime.empty()) wire::validate_name(spec.runtime, "runtime name");
  for (const auto& text : spec.tolerations) parse_toleration(text);
  for (const auto& text : spec.build_secrets) parse_build_secret(text);
  wire::validate_environment(spec.build_args);
  wire::validate_environment(spec.variables);
  if (!spec.registry.empty()) provision::resolve_image(spec.registry + "/image");
  if (!spec.service.empty()) wire::validate_name(spec.service, "name for a service");
  if (!spec.workdir.empty()) workspace::normal_guest_path(spec.workdir);
  for (const auto& mount : spec.mounts) workspace::normal_guest_path(mount.guest);
}

std::string spec::random_name() { return "box-" + random_hex(4); }

Spec spec::resolve(Spec spec, const workspace::Secrets& secrets) {
  check_values(spec);
  check_project(spec);
  if (spec.name.empty()) spec.name = random_name();
  spec.image = provision::resolve_image(spec.image);
  if (!spec.workdir.empty()) spec.workdir = workspace::normal_guest_path(spec.workdir);
  if (has_policy(spec)) spec.network = "none";
  for (auto& mount : spec.mounts) {
    if (mount.mode == MountMode::automatic) mount.mode = has_policy(spec) ? MountMode::copy : MountMode::cow;
  }
  spec.mounts = workspace::resolve_mounts(std::move(spec.mounts), secrets);
  for (auto& name : spec.cap_add) name = normal_capability(name);
  for (const auto& tool : spec.tools) {
    require_privileges(spec, tool);
    spec.source_files.insert(spec.source_files.end(), tool.source_files.begin(), tool.source_files.end());
  }
  return spec;
}

}  // namespace sandboxctl
