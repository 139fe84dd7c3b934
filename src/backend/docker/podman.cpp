#include "backend/docker/podman.h"

#include <sys/utsname.h>

#include <cmath>
#include <csignal>
#include <cstring>

#include "backend/docker/formats.h"
#include "base/text.h"
#include "wire/json.h"
#include "wire/url.h"

namespace sandboxctl::backend::docker::podman {
namespace {

using wire::Json;

// An overlay is mounted only by an engine on this machine.
bool takes_layers_singly() {
  utsname names{};
  return ::uname(&names) == 0 && ::strverscmp(static_cast<const char*>(names.release), "6.8") >= 0;
}

// Podman runs mount(8), which since util-linux 2.39 refuses an option of more than 255 bytes.
void name_layers_singly(std::string& options) {
  const auto start = options.find('=') + 1, end = options.find(',');
  if (end - start <= 255) return;
  std::string layers;
  for (const auto layer : split(std::string_view{options}.substr(start, end - start), ':'))
    layers.append("lowerdir+=").append(layer).append(",");
  options.replace(0, end + 1, layers);
}

// With no name, it goes with the container.
Json volume_of(const workspace::Volume& volume) {
  std::vector<std::string> options{volume.name.empty() || volume.starts_empty ? "nocopy" : "copy"};
  if (volume.read_only) options.emplace_back("ro");
  if (volume.overlay) {
    auto driver_options = overlay_options(*volume.overlay);
    if (takes_layers_singly()) name_layers_singly(driver_options["o"]);
    for (const auto& [key, value] : driver_options)
      options.push_back(std::string{"volume-opt="}.append(key).append("=").append(value));
  }
  return {{"Name", volume.name}, {"Dest", volume.target}, {"Options", options}};
}

void add_mounts(Json& body, const ContainerRequest& request) {
  for (const auto& bind : request.binds) {
    body["mounts"].push_back({{"type", "bind"},
                              {"source", bind.source},
                              {"destination", bind.target},
                              {"options", Json::array({"bind", bind.read_only ? "ro" : "rw"})}});
  }
  for (const auto& [path, options] : request.tmpfs) {
    auto& mount = body["mounts"].emplace_back(Json{
        {"type", "tmpfs"}, {"source", "tmpfs"}, {"destination", path}, {"options", split(options, ',')}});
    mount["options"].push_back("notmpcopyup");
  }
  for (const auto& volume : request.volumes) body["volumes"].push_back(volume_of(volume));
  if (request.host_files != HostFiles::none) body["selinux_opts"].push_back("disable");
}

void add_network(Json& body, const ContainerRequest& request) {
  if (!request.network_of.empty()) {
    body["netns"] = {{"nsmode", "container"}, {"value", request.network_of}};
  } else if (request.network == "none" || request.network == "host") {
    body["netns"]["nsmode"] = request.network;
  } else if (request.network != "open") {
    body["netns"]["nsmode"] = "bridge";
    body["Networks"][request.network] = Json::object();
  }
  for (const auto& port : request.ports) {
    body["portmappings"].push_back(
        {{"host_ip", "127.0.0.1"}, {"host_port", port.local}, {"container_port", port.guest}});
  }
}

Json limits_of(const ContainerRequest& request) {
  constexpr int period = 100'000;
  Json limits{{"pids", {{"limit", request.pids}}}};
  if (request.cpus) limits["cpu"] = {{"period", period}, {"quota", std::llround(*request.cpus * period)}};
  if (request.memory) limits["memory"] = {{"limit", *request.memory}, {"swap", *request.memory}};
  return limits;
}

}  // namespace

std::string create_body(const ContainerRequest& request, bool maps_caller) {
  Json body{{"name", request.name},
            {"image", request.image},
            {"entrypoint", request.entrypoint},
            {"env", request.env},
            {"httpproxy", false},
            {"labels", request.labels},
            {"work_dir", "/"},
            {"stop_signal", SIGTERM},
            {"stop_timeout", 1},  // a forced removal waits this long
            {"healthconfig", {{"Test", {"NONE"}}}},
            {"log_configuration", {{"driver", "k8s-file"}, {"size", 16 * MiB}}},
            {"cap_add", request.cap_add},
            {"cap_drop", dropped_capabilities(request)},
            {"no_new_privileges", !request.allows_setuid},
            {"oci_runtime", request.runtime},
            {"resource_limits", limits_of(request)},
            {"remove", request.auto_remove}};
  if (!request.unmounted_volumes.empty()) body["image_volume_mode"] = "ignore";
  if (!request.hostname.empty()) body["hostname"] = request.hostname;
  if (request.shm_size) body["shm_size"] = *request.shm_size;
  if (!request.processes_of.empty())
    body["pidns"] = {{"nsmode", "container"}, {"value", request.processes_of}};
  // Unless root is named, the mapped user would run the container.
  if (request.image_names_user || maps_caller) body["user"] = "0:0";
  if (maps_caller) {
    body["userns"] = {{"nsmode", "keep-id"},
                      {"value", "uid=" + std::to_string(request.file_user.uid) +
                                    ",gid=" + std::to_string(request.file_user.gid)}};
  }
  add_mounts(body, request);
  add_network(body, request);
  return wire::dump(body);
}

std::string commit(Api& api, const std::string& id, const std::string& reference, std::string_view config) {
  const auto tagged = reference.empty() ? ":" : with_tag(reference);
  const auto colon = tagged.rfind(':');
  auto target = wire::make_target("/libpod/commit", {{"container", id},
                                                     {"repo", tagged.substr(0, colon)},
                                                     {"tag", tagged.substr(colon + 1)},
                                                     {"format", "docker"}});
  const auto change = [&](const std::string& line) { target += "&changes=" + wire::percent_encode(line); };
  const auto json = wire::Json::parse(config);
  wire::Fields fields{json, ErrorCode::engine_error};
  change("ENTRYPOINT " + wire::dump(fields.texts("Entrypoint")));
  change("CMD " + wire::dump(fields.texts("Cmd")));
  if (!fields.text("WorkingDir").empty()) change("WORKDIR " + fields.text("WorkingDir"));
  if (!fields.text("User").empty()) change("USER " + fields.text("User"));
  for (const auto& assignment : fields.texts("Env")) change("ENV " + assignment);
  for (const auto& [key, value] : fields.text_map("Labels"))
    change(std::string{"LABEL "}.append(key).append("=").append(value));
  const auto attempt = [&](const char* pauses) {
    return api.send(
        {.method = "POST", .target = target + "&pause=" + pauses, .io_timeout = std::chrono::hours{1}});
  };
  auto response = attempt("true");
  // A rootless container has no cgroup to freeze under cgroup v1.
  if (contains(response.body, "can not pause")) response = attempt("false");
  if (!response.ok()) fail_with(response);
  return read_created(response.body).id;
}

}  // namespace sandboxctl::backend::docker::podman
