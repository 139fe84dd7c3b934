#include "backend/local/images/other_engines.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <future>

#include "backend/docker/images.h"
#include "backend/local/cgroups.h"
#include "backend/local/user_namespace.h"
#include "base/alarm.h"
#include "base/atomic_file.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::backend::local {
namespace {

using Argv = std::vector<std::string>;

// Gives the exit status. Another thread waits, so that a stop can end the program while this one reads.
int run_tool(Argv argv, int input, const Sink& on_output, const std::stop_token& stop) {
  auto output = make_pipe();
  const auto child = spawn_program({.argv = std::move(argv), .env = own_environment()},
                                   {input, output.write.get(), output.write.get()});
  output.write.reset();
  auto status = std::async(std::launch::async, wait_for_program, child, stop);
  const auto read_end = std::move(output.read);
  std::array<char, 4096> buffer{};
  while (const auto bytes = read_some(read_end.get(), buffer)) on_output(*bytes);
  throw_if_cancelled(stop);
  return status.get();
}

void export_with(Argv argv, const std::stop_token& stop) {
  const auto program = argv.front();
  std::string said;
  const auto keep_end = [&](std::string_view bytes) {
    said += bytes;
    said.erase(0, said.size() - std::min(said.size(), 2 * KiB));
  };
  if (run_tool(std::move(argv), -1, keep_end, stop) != 0)
    fail(ErrorCode::engine_error, program + " cannot save the image: " + printable(trim(said)), "try again");
}

ForeignImage in_engine(std::shared_ptr<docker::DockerBackend> engine, const std::string& id) {
  return {id,
          [engine = std::move(engine), id](const std::filesystem::path& path, const std::stop_token& stop) {
            const auto file = open_file(path, O_WRONLY | O_CREAT, 0600);
            const auto write = [&](std::string_view bytes) { write_all(file.get(), bytes, "to the store"); };
            docker::save_image(engine->api(), id, write, stop);
          }};
}

// Podman usually runs with no socket. It is asked only if it has a store, since asking would make one.
std::optional<ForeignImage> find_with_podman(const std::string& reference) {
  const auto data = variable("XDG_DATA_HOME").value_or(variable("HOME").value_or("") + "/.local/share");
  const auto store = (is_rootless() ? data : "/var/lib") + "/containers/storage";
  const auto podman = ::access(store.c_str(), F_OK) == 0 ? find_installed("podman") : std::nullopt;
  if (!podman) return std::nullopt;
  const auto end =
      run_subprocess({.argv = {*podman, "image", "inspect", "--format", "{{.Id}}", "--", reference},
                      .env = own_environment(),
                      .timeout = std::chrono::seconds{30}});
  if (end.status != 0) return std::nullopt;
  const std::string id{trim(end.out)};
  return ForeignImage{
      id, [program = *podman, id](const std::filesystem::path& path, const std::stop_token& stop) {
        export_with({program, "save", "--quiet", "--output", path, id}, stop);
      }};
}

ForeignImage build_with_buildah(const BuildRequest& request, const std::filesystem::path& scratch) {
  const auto buildah = find_installed("buildah");
  if (!buildah) {
    fail(ErrorCode::unsupported,
         "the local engine builds with Buildah or a running Docker, and there is neither",
         "run: sudo apt-get install buildah");
  }
  const auto context = make_spool(scratch);
  std::string buffer(128 * KiB, '\0');
  while (const auto count = request.context(buffer))
    write_all(context.get(), {buffer.data(), count}, "to the store");
  ::lseek(context.get(), 0, SEEK_SET);

  Argv argv{*buildah,       "build", "--layers",        "--format=docker", "--iidfile",
            scratch / "id", "--tag", request.reference, "--file",          request.dockerfile};
  if (!request.platform.empty()) argv.push_back("--platform=" + request.platform);
  // crun refuses a host that has both versions of cgroups.
  if (find_cgroups().is_hybrid && !variable("BUILDAH_RUNTIME") && find_installed("runc"))
    argv.emplace_back("--runtime=runc");
  if (request.pulls_base) argv.emplace_back("--pull-always");
  for (const auto& [name, value] : request.arguments)
    argv.push_back(std::string{"--build-arg="}.append(name).append("=").append(value));
  argv.emplace_back("-");
  if (const int status = run_tool(std::move(argv), context.get(), request.on_output, request.stop);
      status != 0) {
    fail(ErrorCode::build_failed,
         "cannot build the Dockerfile: Buildah exited with status " + std::to_string(status),
         "correct what its output names");
  }
  const std::string id{trim(read_whole_file(scratch / "id").value_or(""))};
  return {id, [program = *buildah, id](const std::filesystem::path& path, const std::stop_token& stop) {
            export_with(
                {program, "push", "--quiet", id.substr(id.find(':') + 1), "docker-archive:" + path.string()},
                stop);
          }};
}

}  // namespace

std::shared_ptr<docker::DockerBackend> OtherEngines::answering_engine() const try {
  auto engine = std::make_shared<docker::DockerBackend>(docker::find_endpoint(""), timeout_, state_);
  engine->api().is_podman();
  return engine;
} catch (const EngineError&) {
  return nullptr;
}

std::optional<ForeignImage> OtherEngines::find(const std::string& reference) const {
  if (auto engine = answering_engine()) {
    if (const auto image = engine->require_images("an image").find(reference))
      return in_engine(std::move(engine), image->id);
  }
  return find_with_podman(reference);
}

ForeignImage OtherEngines::build(const BuildRequest& request, const std::filesystem::path& scratch) const {
  auto engine = answering_engine();
  if (!engine) return build_with_buildah(request, scratch);
  const auto id = engine->require_images("--build").build(request);
  return in_engine(std::move(engine), id);
}

}  // namespace sandboxctl::backend::local
