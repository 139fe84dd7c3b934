#include "backend/docker/formats.h"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "backend/image_config.h"
#include "base/text.h"
#include "wire/json.h"

namespace sandboxctl::backend::docker {
namespace {

using wire::Fields;
using wire::Json;

constexpr auto fault_code = ErrorCode::engine_error;

// A listing of thousands of containers has more values than a sandbox's server may send.
Json parse(std::string_view body) {
  auto json = Json::parse(body, nullptr, false);
  if (json.is_discarded())
    fail(fault_code, "the engine's reply is not JSON", "check that the socket is Docker's");
  return json;
}

Json volume_mount(const workspace::Volume& volume) {
  Json options{{"NoCopy", volume.name.empty() || volume.starts_empty}};
  if (volume.overlay)
    options["DriverConfig"] = {{"Name", "local"}, {"Options", overlay_options(*volume.overlay)}};
  return {{"Type", "volume"},
          {"Source", volume.name},
          {"Target", volume.target},
          {"ReadOnly", volume.read_only},
          {"VolumeOptions", options}};
}

Json assignments(const Environment& env) {
  auto all = Json::array();
  for (const auto& [name, value] : env) all.push_back(std::string{name}.append("=").append(value));
  return all;
}

Json host_config(const ContainerRequest& request) {
  Json config{{"CapDrop", dropped_capabilities(request)},
              {"CapAdd", request.cap_add},
              {"Init", false},
              {"AutoRemove", request.auto_remove},
              {"PidsLimit", request.pids},
              // Named, because with some drivers the log cannot be read back.
              {"LogConfig", {{"Type", "json-file"}, {"Config", {{"max-size", "8m"}, {"max-file", "2"}}}}},
              {"Mounts", Json::array()}};
  for (const auto& bind : request.binds) {
    // Before API 1.44, the mounts below a read-only bind would stay writable.
    config["Mounts"].push_back({{"Type", "bind"},
                                {"Source", bind.source},
                                {"Target", bind.target},
                                {"ReadOnly", bind.read_only},
                                {"BindOptions", {{"NonRecursive", true}}}});
  }
  for (const auto& volume : request.volumes) config["Mounts"].push_back(volume_mount(volume));
  if (!request.allows_setuid) config["SecurityOpt"].push_back("no-new-privileges");
  // SELinux would deny the user's files unless they were relabelled. Without SELinux this does nothing.
  if (request.host_files != HostFiles::none) config["SecurityOpt"].push_back("label=disable");
  if (!request.runtime.empty()) config["Runtime"] = request.runtime;
  if (request.network != "open") config["NetworkMode"] = request.network;
  if (!request.network_of.empty()) config["NetworkMode"] = "container:" + request.network_of;
  if (!request.processes_of.empty()) {
    config["PidMode"] = "container:" + request.processes_of;
    // Under userns-remap the two containers have a user namespace each, and only the host's is above both.
    config["UsernsMode"] = "host";
  }
  if (request.cpus) config["NanoCpus"] = std::llround(*request.cpus * 1e9);
  if (request.memory) config["Memory"] = config["MemorySwap"] = *request.memory;
  if (request.shm_size) config["ShmSize"] = *request.shm_size;
  return config;
}

std::int64_t parse_time(const std::string& utc) {
  std::tm parts{};
  return ::strptime(utc.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) != nullptr ? ::timegm(&parts) : 0;
}

std::string without_slash(const std::string& name) { return name.starts_with('/') ? name.substr(1) : name; }

std::vector<Port> published_ports(const Json& container) {
  const auto number = [](std::string_view text) {
    return parse_integer<std::uint16_t>(text.substr(0, text.find('/'))).value_or(0);
  };
  const auto all = container.value(Json::json_pointer{"/NetworkSettings/Ports"}, Json{});
  std::vector<Port> ports;
  for (const auto& port : all.items()) {
    for (const auto& binding : port.value()) {
      ports.push_back(
          {.guest = number(port.key()), .local = number(Fields{binding, fault_code}.text("HostPort"))});
    }
  }
  return ports;
}

VolumeNames mounted_volumes(Fields& container) {
  VolumeNames names;
  for (auto& mount : container.objects("Mounts")) {
    if (mount.text("Type") == "volume") names[mount.text("Destination")] = mount.text("Name");
  }
  return names;
}

StreamLine read_stream_line(std::string_view line) {
  const auto json = parse(line);
  Fields fields{json, fault_code};
  auto detail = fields.object("progressDetail");
  // A size that is not known is -1.
  const auto size = [&](const char* key) {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(detail.integer(key, -1), 0));
  };
  return {.step = PullStep{fields.text("id"), fields.text("status"), size("current"), size("total")},
          .output = fields.text("stream"),
          .image_id = fields.object("aux").text("ID"),
          .error = fields.object("errorDetail").text("message", fields.text("error"))};
}

// Podman has four names of its own.
ContainerState read_state(const std::string& name) {
  using enum ContainerState;
  if (name == "configured" || name == "initialized") return created;
  if (name == "stopping" || name == "stopped") return exited;
  for (const auto state : {created, running, paused, restarting, removing, exited}) {
    if (name == to_string(state)) return state;
  }
  return dead;
}

}  // namespace

Labels overlay_options(const workspace::Overlay& overlay) {
  const auto flags = "lowerdir=" + join({overlay.lowers.begin(), overlay.lowers.end()}, ":") +
                     ",upperdir=" + overlay.upper.string() + ",workdir=" + overlay.work.string() + "," +
                     overlay.options();
  return {{"type", "overlay"}, {"device", "overlay"}, {"o", flags}};
}

std::vector<std::string> dropped_capabilities(const ContainerRequest& request) {
  std::vector<std::string> dropped{"NET_RAW", "MKNOD"};
  for (const auto& added : request.cap_add) {
    std::erase_if(dropped, [&](const std::string& one) { return added == one || added == "ALL"; });
  }
  return dropped;
}

std::string create_body(const ContainerRequest& request) {
  Json body{{"Image", request.image},
            {"Entrypoint", request.entrypoint},
            {"User", request.image_names_user ? "0:0" : ""},
            {"Env", assignments(request.env)},
            {"WorkingDir", "/"},
            {"StopSignal", "SIGTERM"},
            {"Healthcheck", {{"Test", {"NONE"}}}},
            {"Labels", request.labels},
            // With NetworkMode alone the engine still sets up a network sandbox, which doubles the start.
            {"NetworkDisabled", request.network == "none" && request.network_of.empty()},
            {"HostConfig", host_config(request)}};
  // A tmpfs takes a VOLUME's place, and is mounted only once the container starts.
  for (const auto& path : request.unmounted_volumes) body["HostConfig"]["Tmpfs"][path] = "";
  for (const auto& [path, options] : request.tmpfs) body["HostConfig"]["Tmpfs"][path] = options;
  if (!request.hostname.empty()) body["Hostname"] = request.hostname;
  for (const auto& port : request.ports) {
    const auto key = std::to_string(port.guest) + "/tcp";
    body["ExposedPorts"][key] = Json::object();
    body["HostConfig"]["PortBindings"][key].push_back(
        {{"HostIp", "127.0.0.1"}, {"HostPort", port.local != 0 ? std::to_string(port.local) : ""}});
  }
  return wire::dump(body);
}

// The engine fills what is missing or null from the container, and keeps an empty list.
std::string commit_body(const CommitRequest& request, std::string_view image_body) {
  const auto original = parse(image_body).value("Config", Json{});
  Json body{{"Entrypoint", Json::array()}, {"Env", assignments(request.env)}, {"Labels", request.labels}};
  for (const auto* key : {"Entrypoint", "Cmd", "User", "WorkingDir", "Healthcheck", "StopSignal"}) {
    if (original.contains(key) && !original[key].is_null()) body[key] = original[key];
  }
  if (!request.user.empty()) body["User"] = request.user;
  return wire::dump(body);
}

std::string exec_body(const std::vector<std::string>& argv, bool with_stdin) {
  return wire::dump({{"Cmd", argv},
                     {"User", "0:0"},
                     {"AttachStdin", with_stdin},
                     {"AttachStdout", true},
                     {"AttachStderr", true}});
}

std::string filter(const std::string& kind, const std::string& value) {
  return wire::dump({{kind, Json::array({value})}});
}

std::string build_arguments(const Environment& values) { return wire::dump(values); }

Image read_image(std::string_view body) {
  const auto json = parse(body);
  Fields fields{json, fault_code};
  return describe_image(fields.text("Id"), fields.text("Architecture"), fields.object("Config"));
}

std::vector<TaggedImage> read_images(std::string_view body, const std::string& repository) {
  std::vector<TaggedImage> images;
  for (const auto& item : parse(body)) {
    Fields fields{item, fault_code};
    for (const auto& tag : fields.texts("RepoTags")) {
      // Podman puts a registry before a bare name.
      const auto name = tag.starts_with("localhost/") ? tag.substr(tag.find('/') + 1) : tag;
      if (name.starts_with(repository + ":"))
        images.push_back({fields.text("Id"), name, fields.text_map("Labels")});
    }
  }
  return images;
}

Created read_created(std::string_view body) {
  const auto json = parse(body);
  Fields fields{json, fault_code};
  fields.require("Id");
  return {fields.text("Id"), fields.texts("Warnings")};
}

Container read_container(std::string_view body) {
  const auto json = parse(body);
  Fields fields{json, fault_code};
  return {.id = fields.text("Id"),
          .name = without_slash(fields.text("Name")),
          .state = read_state(fields.object("State").text("Status")),
          .labels = fields.object("Config").text_map("Labels"),
          .created = parse_time(fields.text("Created")),
          .image = fields.text("Image"),
          .volumes = mounted_volumes(fields),
          .ports = published_ports(json),
          .auto_remove = fields.object("HostConfig").flag("AutoRemove"),
          .program = fields.text("Path")};
}

std::string read_runtime(std::string_view body) {
  const auto json = parse(body);
  return Fields{json, fault_code}.object("HostConfig").text("Runtime");
}

std::uint64_t read_written_bytes(std::string_view body) {
  const auto json = parse(body);
  return static_cast<std::uint64_t>(
      std::max<std::int64_t>(Fields{json, fault_code}.integer("SizeRw", -1), 0));
}

std::uint64_t read_image_size(std::string_view body) {
  const auto json = parse(body);
  return static_cast<std::uint64_t>(Fields{json, fault_code}.integer("Size"));
}

std::vector<Container> read_containers(std::string_view body) {
  std::vector<Container> containers;
  for (const auto& item : parse(body)) {
    Fields fields{item, fault_code};
    const auto names = fields.texts("Names");
    containers.push_back({.id = fields.text("Id"),
                          .name = names.empty() ? "" : without_slash(names.back()),
                          .state = read_state(fields.text("State")),
                          .labels = fields.text_map("Labels"),
                          .created = fields.integer("Created"),
                          .image = fields.text("ImageID"),
                          .volumes = mounted_volumes(fields)});
  }
  return containers;
}

std::optional<int> read_exit_code(std::string_view body) {
  const auto json = parse(body);
  Fields fields{json, fault_code};
  if (fields.flag("Running") || !fields.has("ExitCode")) return std::nullopt;
  return static_cast<int>(fields.integer("ExitCode", -1, 255));
}

Traits read_traits(std::string_view body, bool is_podman) {
  const auto json = parse(body);
  Fields fields{json, fault_code};
  const auto has_option = [options = join(fields.texts("SecurityOptions"), ",") + ","](
                              const std::string& name) { return contains(options, "name=" + name + ","); };
  Info info{.product = is_podman ? "Podman" : "Docker",
            .version = printable(fields.text("ServerVersion")),
            .architecture = printable(fields.text("Architecture")),
            .is_rootless = has_option("rootless") || fields.flag("Rootless"),
            .remaps_users = has_option("userns"),
            .has_selinux = has_option("selinux"),
            .memory = static_cast<std::uint64_t>(fields.integer("MemTotal")),
            .cores = fields.number("NCPU"),
            .misses_replaced_folders = fields.text("Driver") == "fuse-overlayfs"};
  for (const auto& [limit, key] :
       Labels{{"cpus", "CpuCfsQuota"}, {"memory", "MemoryLimit"}, {"pids", "PidsLimit"}}) {
    if (!fields.flag(key) || fields.text("CgroupDriver") == "none") info.missing_limits.push_back(limit);
  }
  return {.info = info,
          .has_default_runtime_and_seccomp =
              fields.text("DefaultRuntime") == "runc" &&
              (has_option("seccomp,profile=default") || has_option("seccomp,profile=builtin")),
          .breaks_under_no_new_privileges = is_podman
                                                ? has_option("apparmor") && !info.is_rootless
                                                : fields.text("DockerRootDir").starts_with("/var/snap/"),
          .drops_untagged_images =
              contains(json.value("DriverStatus", Json{}).dump(), "io.containerd.snapshotter")};
}

std::optional<std::vector<std::string>> read_limits_missing_in_podman(std::string_view body) {
  const auto json = parse(body);
  auto host = Fields{json, fault_code}.object("host");
  if (host.text("cgroupVersion") != "v2") return std::nullopt;
  const auto controllers = host.texts("cgroupControllers");
  std::vector<std::string> missing;
  for (const auto& [limit, controller] : Labels{{"cpus", "cpu"}, {"memory", "memory"}, {"pids", "pids"}}) {
    if (std::ranges::count(controllers, controller) == 0) missing.push_back(limit);
  }
  return missing;
}

// A failure that comes after the first line of progress is a line in a successful reply.
Sink each_stream_line(std::function<void(StreamLine)> take) {
  return [take = std::move(take), pending = std::string{}](std::string_view bytes) mutable {
    pending += bytes;
    for (std::size_t end = 0; (end = pending.find('\n')) != std::string::npos; pending.erase(0, end + 1)) {
      if (const auto line = trim(std::string_view{pending}.substr(0, end)); !line.empty())
        take(read_stream_line(line));
    }
  };
}

std::string with_tag(const std::string& reference) {
  const auto last_part = split(reference, '/').back();
  return contains(last_part, ":") ? reference : reference + ":latest";
}

}  // namespace sandboxctl::backend::docker
