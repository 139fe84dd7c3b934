#include "engine/docker/docker_engine.h"

#include <sandboxctl/error.h>

#include "base/deadline.h"
#include "base/text.h"
#include "engine/docker/api.h"
#include "engine/docker/formats.h"
#include "engine/docker/podman.h"
#include "engine/docker/proxies.h"
#include "engine/docker/pull.h"
#include "engine/pump.h"
#include "wire/frames.h"
#include "wire/output_buffer.h"
#include "wire/url.h"

namespace sandboxctl::engine::docker {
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
Framing exec_framing() {
  auto unwrap = [decoder = wire::FrameDecoder{}](std::string_view bytes, std::string& output,
                                                 std::string&) mutable {
    while (const auto frame = decoder.next(bytes)) {
      if (frame->type == wire::FrameType::out) output += frame->payload;
    }
    return true;
  };
  return {unwrap, [](std::string_view input) { return std::string{input}; }};
}

[[noreturn]] void fail_to_build(const std::string& reason) {
  fail(ErrorCode::build_failed, "cannot build the Dockerfile: " + printable(reason),
       "correct it; if it needs BuildKit or a registry's login, run 'docker build' and give --image");
}

// Only Podman can give the caller's id to the agent. Elsewhere the host's files would be root's or nobody's.
void require_writable(const Traits& traits, Identity user) {
  if (traits.remaps_users) {
    fail(ErrorCode::mount_refused,
         "the agent could not write to your files: the engine's userns-remap gives every uid in a container "
         "to a spare uid of the host",
         "mount with :copy or :ro");
  }
  if (!traits.is_rootless || user.uid == 0) return;
  fail(ErrorCode::mount_refused,
       "the agent could not write to your files: rootless Docker shows them as root's, and makes uid " +
           std::to_string(user.uid) + " a spare uid of the host",
       "mount with :copy or :ro, or add --root, which on this engine is only your own user");
}

// The engine tells these apart only in words.
http::Response require_mounts(http::Response response) {
  if (response.ok()) return response;
  if (contains(response.body, "bind source path does not exist") ||
      (contains(response.body, "statfs ") && contains(response.body, "no such file"))) {
    fail(ErrorCode::mount_refused, "the engine does not see this machine's files: " + complaint_of(response),
         "mount with :copy, and leave out --route socket");
  }
  if (contains(response.body, "error mounting") && contains(response.body, "permission denied")) {
    fail(ErrorCode::mount_refused,
         "the engine may not enter a folder that it is to mount: " + complaint_of(response),
         "mount with :copy, and leave out --route socket");
  }
  if (contains(response.body, "failed to mount local volume") || contains(response.body, "mounting volume")) {
    fail(ErrorCode::mount_refused, "the engine cannot mount an overlay: " + complaint_of(response),
         "mount with :copy");
  }
  fail_with(response);
}

class DockerEngine final : public Engine {
 public:
  DockerEngine(const Endpoint& endpoint, std::chrono::milliseconds timeout) : api_(endpoint, timeout) {}

  [[nodiscard]] std::string address() const override { return api_.transport().address; }
  [[nodiscard]] std::optional<std::filesystem::path> socket_path() const override {
    return api_.transport().socket;
  }

  Traits traits() override {
    const std::scoped_lock lock{mutex_};
    if (traits_.product.empty()) {
      traits_ = read_traits(api_.call({.target = "/info"}).body);
      traits_.product = api_.is_podman() ? "Podman" : "Docker";
    }
    return traits_;
  }

  std::optional<Image> find_image(const std::string& reference) override {
    return get_if_present("/images/" + reference + "/json", read_image);
  }

  void pull(const PullRequest& request) override { pull_image(api_, request); }

  void make_empty_image(const std::string& reference) override {
    const std::string empty_tar(1024, '\0');
    api_.call({.method = "POST",
               .target = make_target("/images/create", {{"fromSrc", "-"}, {"repo", reference}}),
               .body = empty_tar,
               .content_type = "application/x-tar"});
  }

  // The engine keeps the proxy variables, alone among a build's arguments, out of the image's history.
  std::string build(const BuildRequest& request) override {
    std::string id;
    const auto take_lines = each_stream_line([&](const StreamLine& line) {
      if (!line.error.empty()) fail_to_build(line.error);
      if (!line.image_id.empty()) id = line.image_id;
      request.on_output(line.step.status.empty() || line.step.done > 0 ? line.output
                                                                       : line.step.status + "\n");
    });
    auto arguments = request.arguments;
    arguments.merge(proxy_variables());
    const auto target = make_target("/build", {{"t", request.reference},
                                               {"dockerfile", request.dockerfile},
                                               {"forcerm", "1"},
                                               {"platform", request.platform},
                                               {"pull", request.pulls_base ? "1" : "0"},
                                               {"buildargs", build_arguments(arguments)}});
    const auto response = api_.send({.method = "POST",
                                     .target = target,
                                     .content_type = "application/x-tar",
                                     .source = request.context,
                                     .sink = take_lines,
                                     .patience = 1h,
                                     .stop = request.stop});
    if (!response.ok()) fail_to_build(complaint_of(response));
    if (id.empty()) fail_to_build("the engine named no image");
    return id;
  }

  [[nodiscard]] Environment proxy_variables() const override { return docker::proxy_variables(); }

  std::vector<TaggedImage> list_images(const std::string& repository) override {
    const auto target = make_target("/images/json", {{"filters", filter("reference", repository)}});
    return read_images(api_.call({.target = target}).body, repository);
  }

  bool remove_image(const std::string& image, Parents parents) override {
    const auto response = api_.send(
        {.method = "DELETE", .target = "/images/" + image + (parents == Parents::keep ? "?noprune=1" : "")});
    if (!response.ok() && response.status != 404 && response.status != 409) fail_with(response);
    return response.ok();
  }

  std::string commit(const std::string& id, const CommitRequest& request) override {
    const auto container = read_container(api_.call({.target = "/containers/" + id + "/json"}).body);
    const auto body =
        commit_body(request, api_.call({.target = "/images/" + container.image + "/json"}).body);
    if (api_.is_podman()) return podman::commit(api_, id, request.reference, body);
    const auto target =
        make_target("/commit", {{"container", id}, {"repo", request.reference}, {"pause", "1"}});
    return read_created(api_.call({.method = "POST", .target = target, .body = body, .patience = 1h}).body)
        .id;
  }

  Created create(const ContainerRequest& request) override {
    const bool is_podman = api_.is_podman();
    if (!is_podman && request.host_files == HostFiles::write) require_writable(traits(), request.file_user);
    const bool maps_caller = is_podman && request.host_files != HostFiles::none &&
                             request.file_user.uid != 0 && traits().is_rootless;
    const auto body = is_podman ? podman::create_body(request, maps_caller) : create_body(request);
    const auto target =
        is_podman ? "/libpod/containers/create" : make_target("/containers/create", {{"name", request.name}});
    auto response = api_.send({.method = "POST", .target = target, .body = body});
    if (response.status == 409 || contains(response.body, "is already in use by")) {
      fail(ErrorCode::name_in_use, complaint_of(response));
    }
    return read_created(require_mounts(std::move(response)).body);
  }

  void upload(const std::string& id, std::string_view tar) override {
    require_mounts(api_.send({.method = "PUT",
                              .target = "/containers/" + id + "/archive?path=%2F&noOverwriteDirNonDir=true",
                              .body = tar,
                              .content_type = "application/x-tar"}));
  }

  void upload_replacing(const std::string& id, const Source& tar) override {
    require_mounts(api_.send({.method = "PUT",
                              .target = "/containers/" + id + "/archive?path=%2F",
                              .content_type = "application/x-tar",
                              .source = tar}));
  }

  void start(const std::string& id) override {
    auto response = api_.send({.method = "POST", .target = "/containers/" + id + "/start"});
    if (contains(response.body, "address already in use") ||
        contains(response.body, "port is already allocated")) {
      fail(ErrorCode::name_in_use, "a port to publish is in use: " + complaint_of(response),
           "pick another, or let the engine pick with --publish 0:PORT");
    }
    require_mounts(std::move(response));
  }

  void rename(const std::string& id, const std::string& name) override {
    const auto response = api_.send(
        {.method = "POST", .target = make_target("/containers/" + id + "/rename", {{"name", name}})});
    if (response.ok()) return;
    if (contains(response.body, "in use")) fail(ErrorCode::name_in_use, complaint_of(response));
    fail_with(response);
  }

  void remove_volume(const std::string& name) override {
    const auto response = api_.send({.method = "DELETE", .target = "/volumes/" + name});
    if (!response.ok() && response.status != 404 && response.status != 409) fail_with(response);
  }

  std::uint64_t written_bytes(const std::string& id) override {
    return get_if_present("/containers/" + id + "/json?size=1", read_written_bytes).value_or(0);
  }

  void halt(const std::string& id) override {
    const auto response = api_.send({.method = "POST", .target = "/containers/" + id + "/stop?t=1"});
    if (!response.ok() && response.status != 304) fail_with(response);
  }

  // 409 means that another removal is under way, and the name is free only when that has finished.
  void remove(const std::string& id) override {
    http::Response response;
    poll_until(Deadline{1min}, [&] {
      response = api_.send({.method = "DELETE", .target = "/containers/" + id + "?force=1&v=1"});
      return response.status != 409;
    });
    if (!response.ok() && response.status != 404) fail_with(response);
  }

  ExecOutcome exec(const std::string& id, const ExecRequest& request) override {
    const auto exec = create_exec(id, request.argv, false);
    auto output = wire::OutputBuffer::halves(16 * KiB);
    const Deadline deadline{request.timeout};
    const auto said_last_words = [&] { return output.slice(0).ends_with(request.last_words); };
    const auto response = api_.send({.method = "POST",
                                     .target = exec + "/start",
                                     .body = attached,
                                     .sink = unframe_into(output),
                                     .give_up_at = deadline,
                                     .has_enough = said_last_words,
                                     .stop = request.stop});
    if (response.status != 0 && !response.ok()) fail_with(response);
    if (said_last_words()) return {0, output.slice(0)};

    // The stream can end a moment before the engine has the status.
    std::optional<int> exit_code;
    poll_until(deadline, [&] {
      exit_code = read_exit_code(api_.call({.target = exec + "/json", .stop = request.stop}).body);
      return exit_code.has_value();
    });
    return {exit_code, output.slice(0)};
  }

  UniqueFd open_stream(const std::string& id, const std::vector<std::string>& argv) override {
    auto response = api_.call({.method = "POST",
                               .target = create_exec(id, argv, true) + "/start",
                               .body = attached,
                               .upgrade = "tcp"});
    if (!response.upgraded) fail_with(response);
    return unframe(std::move(response.upgraded), exec_framing(), std::move(response.body));
  }

  std::optional<Container> find(const std::string& container) override {
    return get_if_present("/containers/" + container + "/json", read_container);
  }

  std::vector<Container> list(const std::string& with_label) override {
    const auto target =
        make_target("/containers/json", {{"all", "1"}, {"filters", filter("label", with_label)}});
    return read_containers(api_.call({.target = target}).body);
  }

  std::string logs(const std::string& id) override {
    wire::OutputBuffer output{0, 16 * MiB};
    api_.call({.target = "/containers/" + id + "/logs?stdout=1&stderr=1", .sink = unframe_into(output)});
    return output.slice(0);
  }

 private:
  template <typename Value>
  std::optional<Value> get_if_present(const std::string& target, Value (*read)(std::string_view)) {
    const auto response = api_.send({.target = target});
    if (response.status == 404) return std::nullopt;
    if (!response.ok()) fail_with(response);
    return read(response.body);
  }

  // Gives the exec's path.
  std::string create_exec(const std::string& id, const std::vector<std::string>& argv, bool with_stdin) {
    const auto body = exec_body(argv, with_stdin);
    const auto response =
        api_.call({.method = "POST", .target = "/containers/" + id + "/exec", .body = body});
    return "/exec/" + read_created(response.body).id;
  }

  Api api_;
  std::mutex mutex_;
  Traits traits_;
};

}  // namespace

std::shared_ptr<Engine> make_engine(const Endpoint& endpoint, std::chrono::milliseconds timeout) {
  return std::make_shared<DockerEngine>(endpoint, timeout);
}

}  // namespace sandboxctl::engine::docker
