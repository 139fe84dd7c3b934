#include "backend/docker/build.h"

#include <unistd.h>

#include "backend/docker/config_file.h"
#include "backend/docker/credentials.h"
#include "backend/docker/proxies.h"
#include "backend/docker/public_network.h"
#include "base/atomic_file.h"
#include "base/environment.h"
#include "base/text.h"
#include "document/source_file.h"
#include "provision/images.h"
#include "wire/url.h"

namespace sandboxctl::backend::docker {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> find_buildx() {
  if (variable("DOCKER_BUILDKIT") == "0") return std::nullopt;
  for (const auto& folder :
       std::vector<fs::path>{config_folder(), "/usr/local/lib/docker", "/usr/local/libexec/docker",
                             "/usr/lib/docker", "/usr/libexec/docker"}) {
    if (auto file = folder / "cli-plugins/docker-buildx"; ::access(file.c_str(), X_OK) == 0) return file;
  }
  return find_installed("docker-buildx");
}

// The engine keeps the proxy variables, alone among a build's arguments, out of the image's history.
Environment arguments_with_proxies(const BuildRequest& request) {
  auto arguments = request.arguments;
  for (const auto& [name, value] : proxy_variables())
    arguments.emplace(name, request.confined_to ? "" : value);
  return arguments;
}

std::vector<std::string> environment_for_buildx(const Endpoint& endpoint) {
  Environment ours{{"DOCKER_HOST", endpoint.url},
                   {"DOCKER_CONTEXT", ""},
                   {"BUILDX_BUILDER", ""},
                   {"BUILDX_NO_DEFAULT_ATTESTATIONS", "1"},
                   {"BUILDX_GIT_INFO", "false"}};
  if (const auto& tls = endpoint.tls) {
    ours["DOCKER_CERT_PATH"] = (tls->certificate.empty() ? tls->ca : tls->certificate).parent_path();
    ours[tls->verifies ? "DOCKER_TLS_VERIFY" : "DOCKER_TLS"] = "1";
  }
  auto env = own_environment();
  std::erase_if(env,
                [&](const std::string& entry) { return ours.contains(entry.substr(0, entry.find('='))); });
  for (const auto& [name, value] : ours) env.push_back(std::string{name}.append("=").append(value));
  return env;
}

// BuildKit takes the rules that lie beside the Dockerfile in place of the context's own.
std::string build_with_buildx(DockerBackend& backend, const fs::path& buildx, const BuildRequest& request) {
  const auto& dockerfile = request.dockerfile;
  require_features(request, {BuildTool::Kind::buildkit, backend.info().version});
  if (request.pull == PullPolicy::never && !dockerfile.frontend.text.empty() &&
      !backend.images()->find(dockerfile.frontend.text)) {
    document::fail_at(dockerfile.file, dockerfile.frontend.line,
                      "the image " + in_quotes(printable(dockerfile.frontend.text)) + " is not here",
                      "pull it, or leave out --pull never", ErrorCode::image_not_found);
  }
  const auto copy = request.scratch / "Dockerfile";
  replace_file(copy, dockerfile.text);
  replace_file(copy.native() + ".dockerignore", request.ignore_rules);
  std::vector<std::string> argv{
      buildx, "build", "--builder=default", "--load", "--progress=plain", "--file=" + copy.string()};
  std::ranges::move(common_build_flags(request, arguments_with_proxies(request)), std::back_inserter(argv));
  if (request.pull == PullPolicy::always) argv.emplace_back("--pull");
  argv.push_back(request.context.folder);
  run_build_tool(request, {.argv = std::move(argv), .env = environment_for_buildx(backend.endpoint)}, -1);
  // With containerd's store, the id that buildx gives is not the image's.
  if (const auto image = backend.images()->find(request.reference)) return image->id;
  fail_to_build(request, "the engine has no such image", true);
}

std::string logins_header(const workspace::Dockerfile& dockerfile) {
  auto logins = wire::Json::object();
  for (const auto& image : dockerfile.images) {
    const auto registry = registry_of(image.text);
    const auto key = registry == "docker.io" ? "https://index.docker.io/v1/" : registry;
    if (logins.contains(key)) continue;
    const auto login = find_credentials(registry).login;
    logins[key] = {{"username", login.user}, {"password", login.password}, {"identitytoken", login.token}};
  }
  auto text = to_base64(wire::dump(logins));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return "X-Registry-Config: " + text;
}

std::string post_build(Api& api, const BuildRequest& request, wire::Query query, int tar, bool has_network) {
  std::string id;
  const auto take_lines = each_stream_line([&](const StreamLine& line) {
    if (!line.error.empty()) fail_to_build(request, line.error, has_network);
    if (!line.image_id.empty()) id = line.image_id;
    request.on_output(line.step.status.empty() || line.step.done > 0 ? line.output : line.step.status + "\n");
  });
  query.insert({{"t", request.reference},
                {"dockerfile", workspace::dockerfile_in_archive(request.context)},
                {"forcerm", "1"},
                {"platform", request.platform},
                {"target", request.target},
                {"nocache", request.uses_cache ? "0" : "1"},
                {"pull", request.pull == PullPolicy::always ? "1" : "0"}});
  net::Request call{.method = "POST",
                    .target = wire::make_target("/build", query),
                    .content_type = "application/x-tar",
                    .source = [&](std::span<char> buffer) { return read_or_fail(tar, buffer); },
                    .sink = take_lines,
                    .io_timeout = std::chrono::hours{1},
                    .stop = request.stop};
  call.headers = {logins_header(request.dockerfile)};
  const auto response = api.send(std::move(call));
  if (!response.ok()) fail_to_build(request, error_text_of(response), has_network);
  if (id.empty()) fail_to_build(request, "the engine named no image", has_network);
  return id;
}

// Podman moves each secret out of the context before the build.
std::string build_on_podman(Api& api, const BuildRequest& request) {
  const auto info = wire::Json::parse(api.call({.target = "/libpod/info"}).body, nullptr, false);
  require_features(request,
                   {BuildTool::Kind::buildah,
                    wire::Fields{info, ErrorCode::engine_error}.object("host").text("buildahVersion")});
  std::map<std::string, std::string> files;
  std::vector<std::string> secrets;
  for (const auto& [id, content] : request.secrets) {
    const auto name = ".sandboxctl.secret-" + std::to_string(files.size());
    files[name] = content;
    secrets.push_back(std::string{"id="}.append(id).append(",src=").append(name));
  }
  wire::Query query{{"buildargs", build_arguments(arguments_with_proxies(request))}};
  if (!secrets.empty()) query["secrets"] = wire::dump(secrets);
  if (request.confined_to) {
    query.insert(
        {{"networkmode", "1"}, {"httpproxy", "0"}, {"nsoptions", R"([{"Name":"network","Host":false}])"}});
  }
  return post_build(api, request, query, archive_context(request, files).get(), !request.confined_to);
}

std::string build_with_classic_builder(DockerBackend& backend, BuildRequest request) {
  require_features(request, {});
  // This builder copies several files only to a path that ends with a slash.
  auto text = request.dockerfile.text;
  for (std::size_t added = 0; const auto end : request.dockerfile.ends_of_copies_to_dot)
    text.insert(end + added++, "/");
  if (text != request.dockerfile.text) request.context.dockerfile_text = std::move(text);
  auto arguments = arguments_with_proxies(request);
  const auto own = "linux/" + provision::architecture_of("linux/" + backend.info().architecture);
  const auto known = workspace::platform_arguments(request.platform.empty() ? own : request.platform, own);
  for (const auto& name : request.dockerfile.platform_arguments) arguments.emplace(name, known.at(name));
  wire::Query query{{"buildargs", build_arguments(arguments)}};
  std::unique_ptr<TempContainer> holder;
  if (const auto& spec = request.confined_to) {
    if (spec->network == "public") holder = hold_public_network(backend, *spec);
    query["networkmode"] = holder ? "container:" + holder->id() : "none";
  }
  return post_build(backend.api(), request, query, archive_context(request).get(),
                    !request.confined_to || holder);
}

}  // namespace

// Only the classic builder can run its steps in the network of a container.
std::string build_image(DockerBackend& backend, const BuildRequest& request) {
  if (backend.api().is_podman()) return build_on_podman(backend.api(), request);
  const bool prefers_classic = request.confined_to && request.confined_to->network == "public" &&
                               request.dockerfile.features.empty() && request.secrets.empty();
  const auto buildx = prefers_classic ? std::nullopt : find_buildx();
  return buildx ? build_with_buildx(backend, *buildx, request) : build_with_classic_builder(backend, request);
}

void push_image(Api& api, const std::string& reference, const std::stop_token& stop) {
  const auto registry = registry_of(reference);
  const auto credentials = find_credentials(registry);
  const auto colon = reference.rfind(':');
  std::string error;
  net::Request call{.method = "POST",
                    .target = wire::make_target("/images/" + reference.substr(0, colon) + "/push",
                                                {{"tag", reference.substr(colon + 1)}}),
                    .sink = each_stream_line([&](const StreamLine& line) { error += line.error; }),
                    .io_timeout = std::chrono::minutes{10},
                    .stop = stop};
  // The engine wants this header even with no login.
  call.headers = {"X-Registry-Auth: " + (credentials.header.empty() ? to_base64("{}") : credentials.header)};
  if (const auto response = api.send(std::move(call)); !response.ok()) error = error_text_of(response);
  if (error.empty()) return;
  fail(ErrorCode::build_failed,
       "cannot push " + in_quotes(reference) + ": " + printable(credentials.redact(error)),
       "check --registry; if it needs a login, run: docker login " + registry);
}

}  // namespace sandboxctl::backend::docker
