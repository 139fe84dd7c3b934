#include "backend/local/images/other_engines.h"

#include <fcntl.h>
#include <unistd.h>

#include "backend/docker/build.h"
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

void export_with(Argv argv, const std::stop_token& stop) {
  const auto program = argv.front();
  std::string said;
  const auto keep_end = [&](std::string_view bytes) {
    said += bytes;
    said.erase(0, said.size() - std::min(said.size(), 2 * KiB));
  };
  if (run_streaming({.argv = std::move(argv), .env = own_environment()}, -1, keep_end, stop) != 0)
    fail(ErrorCode::engine_error, program + " cannot export the image: " + printable(trim(said)),
         "try again");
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

SubprocessEnd ask_buildah(const std::filesystem::path& buildah, Argv arguments) {
  arguments.insert(arguments.begin(), buildah);
  return run_subprocess(
      {.argv = std::move(arguments), .env = own_environment(), .timeout = std::chrono::seconds{30}});
}

// It gets an archive, since a bind mount of its context would show the ignored files too.
ForeignImage build_with_buildah(const BuildRequest& request) {
  const auto buildah = find_installed("buildah");
  if (!buildah) {
    fail(ErrorCode::unsupported, "a build here needs Buildah or a running Docker, and there is neither",
         "run: sudo apt-get install buildah");
  }
  const auto said = ask_buildah(*buildah, {"--version"}).out;
  require_features(request, {BuildTool::Kind::buildah, std::string{split(said + "   ", ' ')[2]}});
  Argv argv{*buildah, "build", "--layers", "--format=docker",
            "--file=" + workspace::dockerfile_in_archive(request.context)};
  std::ranges::move(common_build_flags(request, request.arguments), std::back_inserter(argv));
  // crun refuses a host that has both versions of cgroups.
  if (find_cgroups().is_hybrid && !variable("BUILDAH_RUNTIME") && find_installed("runc"))
    argv.emplace_back("--runtime=runc");
  if (request.pull != PullPolicy::missing) argv.push_back("--pull-" + std::string{to_string(request.pull)});
  if (request.confined_to) argv.emplace_back("--http-proxy=false");
  argv.emplace_back("-");
  const auto id = run_build_tool(request, {.argv = std::move(argv), .env = own_environment()},
                                 archive_context(request).get());
  const auto push_to = [program = *buildah, id](const std::string& place, const std::stop_token& stop) {
    export_with({program, "push", "--quiet", id.substr(id.find(':') + 1), place}, stop);
  };
  return {id,
          [push_to](const std::filesystem::path& path, const std::stop_token& stop) {
            push_to("docker-archive:" + path.string(), stop);
          },
          std::bind_front(push_to, "docker://" + request.reference, request.stop)};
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

std::optional<Image> OtherEngines::describe(const std::string& reference) const {
  const auto engine = answering_engine();
  return engine ? engine->images()->find(reference) : std::nullopt;
}

std::optional<std::string> OtherEngines::find_base(const std::string& reference) const {
  if (const auto engine = answering_engine()) return engine->builder().find_base(reference);
  const auto buildah = find_installed("buildah");
  if (!buildah) return std::nullopt;
  const auto end =
      ask_buildah(*buildah, {"inspect", "--type=image", "--format={{.FromImageID}}", "--", reference});
  return end.status == 0 ? std::optional{end.out} : std::nullopt;
}

ForeignImage OtherEngines::build(const BuildRequest& request) const {
  const auto engine = answering_engine();
  if (!engine) return build_with_buildah(request);
  auto image = in_engine(engine, engine->builder().build(request));
  image.push = [engine, reference = request.reference, stop = request.stop] {
    docker::push_image(engine->api(), reference, stop);
  };
  return image;
}

}  // namespace sandboxctl::backend::local
