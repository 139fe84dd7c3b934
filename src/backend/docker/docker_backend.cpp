#include "backend/docker/docker_backend.h"

#include <unistd.h>

#include "backend/docker/images.h"
#include "backend/docker/podman.h"
#include "backend/limits.h"
#include "base/deadline.h"
#include "base/text.h"
#include "net/pump.h"
#include "wire/frames.h"
#include "wire/network_rules.h"
#include "wire/output_buffer.h"
#include "wire/url.h"

namespace sandboxctl::backend::docker {
namespace {

using namespace std::chrono_literals;
using wire::make_target;

constexpr std::string_view attached = R"({"Detach":false,"Tty":false})";

// Collects stdout and stderr together from a stream of frames.
Sink unframe_into(wire::OutputBuffer& output) {
  return [&output, decoder = wire::FrameDecoder{}](std::string_view bytes) mutable {
    while (const auto frame = decoder.next(bytes)) output.append(frame->payload);
  };
}

// Only what comes from the engine is in frames.
net::Framing exec_framing() {
  auto unwrap = [decoder = wire::FrameDecoder{}](std::string_view bytes, std::string& output,
                                                 std::string&) mutable {
    while (const auto frame = decoder.next(bytes)) {
      if (frame->type == wire::FrameType::out) output += frame->payload;
    }
    return true;
  };
  return {unwrap, [](std::string_view input) { return std::string{input}; }};
}

// Only Podman can give the caller's id to the agent. Elsewhere the host's files would be root's or nobody's.
void require_writable(const Info& info, Identity user) {
  if (info.remaps_users) {
    fail(ErrorCode::mount_refused,
         "the agent could not write to your files: the engine's userns-remap gives every uid in a container "
         "to a spare uid of the host",
         "mount with :copy or :ro");
  }
  if (!info.is_rootless || user.uid == 0) return;
  fail(ErrorCode::mount_refused,
       "the agent could not write to your files: rootless Docker shows them as root's, and makes uid " +
           std::to_string(user.uid) + " a spare uid of the host",
       "mount with :copy or :ro, or add --root, which on this engine is only your own user");
}

[[noreturn]] void refuse_bind(const std::string& why, const net::Response& response) {
  const auto message = why + error_text_of(response);
  const auto* const hint = "mount with :copy, and leave out --route socket";
  if (contains(response.body, wire::control_dir_path))
    throw ControlDirRefused{ErrorCode::mount_refused, message, hint};
  fail(ErrorCode::mount_refused, message, hint);
}

// The engine tells these apart only in words.
net::Response require_mounts(net::Response response) {
  if (response.ok()) return response;
  if (contains(response.body, "bind source path does not exist") ||
      contains(lower_case(response.body), "mounts denied") ||
      (contains(response.body, "statfs ") && contains(response.body, "no such file"))) {
    refuse_bind("the engine does not see this machine's files: ", response);
  }
  if (contains(response.body, "error mounting") && contains(response.body, "permission denied")) {
    refuse_bind("the engine may not enter a folder that it is to mount: ", response);
  }
  if (contains(response.body, "failed to mount local volume") || contains(response.body, "mounting volume")) {
    fail(ErrorCode::mount_refused, "the engine cannot mount an overlay: " + error_text_of(response),
         "mount with :copy");
  }
  fail_with(response);
}

}  // namespace

DockerBackend::DockerBackend(Endpoint its_endpoint, std::chrono::milliseconds timeout,
                             state::StateFolder state)
    : endpoint(std::move(its_endpoint)),
      api_(endpoint, timeout),
      state_(std::move(state)),
      images_(make_image_store(*this)) {}

Features DockerBackend::features() const {
  return {.name = "Docker or Podman",
          .mounts_host_files = true,
          .keeps_ended_files = true,
          .runs_on_one_host = true,
          .limits_pids = true};
}

Spec DockerBackend::adapt(Spec spec) const {
  refuse_settings_of_clusters(spec);
  return spec;
}

// Whoever can reach the engine may do everything with it.
std::string DockerBackend::check_permissions() {
  return "uid " + std::to_string(::geteuid()) + " may use it";
}

std::vector<Finding> DockerBackend::diagnose() { return {describe_limits(info())}; }

Traits DockerBackend::traits() {
  const std::scoped_lock lock{mutex_};
  if (traits_.info.product.empty()) {
    auto traits = read_traits(api_.call({.target = "/info"}).body, api_.is_podman());
    if (api_.is_podman() && !traits.info.missing_limits.empty()) {
      if (auto missing = read_limits_missing_in_podman(api_.call({.target = "/libpod/info"}).body))
        traits.info.missing_limits = std::move(*missing);
    }
    traits_ = std::move(traits);
  }
  return traits_;
}

Created DockerBackend::create(const ContainerRequest& asked) {
  auto request = asked;
  request.allows_setuid = asked.allows_setuid || traits().breaks_under_no_new_privileges;
  const bool is_podman = api_.is_podman();
  if (!is_podman && request.host_files == HostFiles::write) require_writable(info(), request.file_user);
  const bool maps_caller =
      is_podman && request.host_files != HostFiles::none && request.file_user.uid != 0 && info().is_rootless;
  const auto body = is_podman ? podman::create_body(request, maps_caller) : create_body(request);
  const auto target =
      is_podman ? "/libpod/containers/create" : make_target("/containers/create", {{"name", request.name}});
  auto response = api_.send({.method = "POST", .target = target, .body = body});
  if (response.status == 409 || contains(response.body, "is already in use by")) {
    fail(ErrorCode::name_in_use, error_text_of(response));
  }
  auto created = read_created(require_mounts(std::move(response)).body);
  const std::scoped_lock lock{launcher_mutex_};
  last_asked_ = {created.id,
                 std::ranges::count(request.entrypoint, std::string_view{wire::launcher_path}) > 0};
  return created;
}

void DockerBackend::upload(const std::string& id, std::string_view tar) {
  require_mounts(api_.send({.method = "PUT",
                            .target = "/containers/" + id + "/archive?path=%2F&noOverwriteDirNonDir=true",
                            .body = tar,
                            .content_type = "application/x-tar"}));
}

void DockerBackend::upload_replacing(const std::string& id, const Source& tar) {
  require_mounts(api_.send({.method = "PUT",
                            .target = "/containers/" + id + "/archive?path=%2F",
                            .content_type = "application/x-tar",
                            .source = tar}));
}

void DockerBackend::copy_between(const std::string& from, const std::string& to,
                                 const std::filesystem::path& path, int spool) {
  const auto response =
      api_.send({.target = make_target("/containers/" + from + "/archive", {{"path", path}}),
                 .sink = [&](std::string_view bytes) { write_all(spool, bytes, "to the state folder"); }});
  if (response.status == 404 && find(from)) return;
  if (!response.ok()) fail_with(response);
  ::lseek(spool, 0, SEEK_SET);
  api_.call({.method = "PUT",
             .target = make_target("/containers/" + to + "/archive", {{"path", path.parent_path()}}),
             .content_type = "application/x-tar",
             .source = [&](std::span<char> buffer) { return read_or_fail(spool, buffer); }});
}

void DockerBackend::start(const std::string& id) {
  auto response = api_.send({.method = "POST", .target = "/containers/" + id + "/start"});
  if (contains(response.body, "address already in use") ||
      contains(response.body, "port is already allocated")) {
    fail(ErrorCode::name_in_use, "a port to publish is in use: " + error_text_of(response),
         "pick another, or let the engine pick with --publish 0:PORT");
  }
  if (response.status == 404 && contains(response.body, "network")) {
    fail(ErrorCode::invalid_argument, "the engine has no such network: " + error_text_of(response),
         "write public, open or none, or a name from 'docker network ls'");
  }
  require_mounts(std::move(response));
}

void DockerBackend::rename(const std::string& id, const std::string& name) {
  const auto response =
      api_.send({.method = "POST", .target = make_target("/containers/" + id + "/rename", {{"name", name}})});
  if (response.ok()) return;
  // Podman 5 passes on the words of its database.
  if (contains(response.body, "in use") || contains(response.body, "UNIQUE constraint failed"))
    fail(ErrorCode::name_in_use, error_text_of(response));
  fail_with(response);
}

bool DockerBackend::remove_volume(const std::string& name) {
  const auto response = api_.send({.method = "DELETE", .target = "/volumes/" + name});
  if (!response.ok() && response.status != 404 && response.status != 409) fail_with(response);
  return response.status != 409;
}

bool DockerBackend::has_volume(const std::string& name) {
  const auto response = api_.send({.target = "/volumes/" + name});
  if (!response.ok() && response.status != 404) fail_with(response);
  return response.ok();
}

std::uint64_t DockerBackend::written_bytes(const std::string& id) {
  return api_.get_if_present("/containers/" + id + "/json?size=1", read_written_bytes).value_or(0);
}

void DockerBackend::stop(const std::string& id) {
  const auto response = api_.send({.method = "POST", .target = "/containers/" + id + "/stop?t=1"});
  if (!response.ok() && response.status != 304) fail_with(response);
}

// 409 means that another removal is under way, and the name is free only when that has finished.
void DockerBackend::remove(const std::string& id) {
  net::Response response;
  poll_until(Deadline{1min}, [&] {
    response = api_.send({.method = "DELETE", .target = "/containers/" + id + "?force=1&v=1"});
    return response.status != 409;
  });
  if (!response.ok() && response.status != 404) fail_with(response);
}

ExecOutcome DockerBackend::exec(const std::string& id, const ExecRequest& request) {
  const auto exec = create_exec(id, request.argv, false);
  auto output = wire::OutputBuffer::halves(16 * KiB);
  const Deadline deadline{request.timeout};
  const auto has_success_marker = [&] { return output.slice(0).ends_with(request.success_marker); };
  const auto response = api_.send({.method = "POST",
                                   .target = exec + "/start",
                                   .body = attached,
                                   .sink = unframe_into(output),
                                   .give_up_at = deadline,
                                   .has_enough = has_success_marker,
                                   .stop = request.stop});
  if (response.status != 0 && !response.ok()) fail_with(response);
  if (has_success_marker()) return {0, output.slice(0)};

  // The stream can end a moment before the engine has the status.
  std::optional<int> exit_code;
  poll_until(deadline, [&] {
    exit_code = read_exit_code(api_.call({.target = exec + "/json", .stop = request.stop}).body);
    return exit_code.has_value();
  });
  return {exit_code, output.slice(0)};
}

UniqueFd DockerBackend::open_stream(const std::string& id, const std::vector<std::string>& argv) {
  auto response = api_.call({.method = "POST",
                             .target = create_exec(id, argv, true) + "/start",
                             .body = attached,
                             .upgrade = "tcp"});
  if (!response.upgraded) fail_with(response);
  return net::unframe(std::move(response.upgraded), exec_framing(), std::move(response.body));
}

std::optional<Container> DockerBackend::find(const std::string& container) {
  return api_.get_if_present("/containers/" + container + "/json", read_container);
}

std::vector<Container> DockerBackend::list(const std::string& with_label) {
  const auto target =
      make_target("/containers/json", {{"all", "1"}, {"filters", filter("label", with_label)}});
  return read_containers(api_.call({.target = target}).body);
}

std::string DockerBackend::logs(const std::string& id) {
  wire::OutputBuffer output{0, 16 * MiB};
  api_.call({.target = "/containers/" + id + "/logs?stdout=1&stderr=1", .sink = unframe_into(output)});
  return output.slice(0);
}

// An exec gets the container's capabilities anew, so in one that starts with the launcher, it must too.
bool DockerBackend::has_launcher(const std::string& id) {
  const std::scoped_lock lock{launcher_mutex_};
  if (last_asked_.first == id) return last_asked_.second;
  const auto container = read_container(api_.call({.target = "/containers/" + id + "/json"}).body);
  // A name could come to mean another container.
  last_asked_ = {container.id, container.program == wire::launcher_path};
  return last_asked_.second;
}

// Gives the exec's path.
std::string DockerBackend::create_exec(const std::string& id, std::vector<std::string> argv,
                                       bool with_stdin) {
  if (has_launcher(id)) argv.insert(argv.begin(), {wire::launcher_path, "without-net-admin"});
  const auto body = exec_body(argv, with_stdin);
  const auto response = api_.call({.method = "POST", .target = "/containers/" + id + "/exec", .body = body});
  return "/exec/" + read_created(response.body).id;
}

}  // namespace sandboxctl::backend::docker
