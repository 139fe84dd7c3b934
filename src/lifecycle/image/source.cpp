#include "lifecycle/image/source.h"

#include "base/error.h"
#include "base/folder.h"
#include "base/rollback.h"
#include "base/sha256.h"
#include "base/text.h"
#include "document/source_file.h"
#include "net/network.h"
#include "provision/images.h"
#include "spec/build_secret.h"
#include "wire/json.h"
#include "wire/output_buffer.h"
#include "workspace/mounts.h"

namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;

// The user's word wins over the file's.
PullPolicy pull_policy_of(const project::ImageSource& source, const Spec& spec) {
  return spec.pull != PullPolicy::missing ? spec.pull : source.pull.value_or(spec.pull);
}

// The engine fetches a URL itself, outside the network of the steps.
void require_confinement(const workspace::Dockerfile& dockerfile) {
  const auto refuse = [&](std::size_t line, const std::string& what) {
    document::fail_at(dockerfile.file, line, what + ", and a project's build gets the public network at most",
                      "allow it with --trust-key build.network", ErrorCode::permission_denied);
  };
  for (const auto& [feature, line] : dockerfile.features) {
    if (feature == "RUN --network=host") refuse(line, "this step asks for the host's network");
  }
  for (const auto& [url, line] : dockerfile.downloads) {
    const auto addresses = url.starts_with("http")
                               ? net::host_network().resolve(net::parse_url(url).site.host)
                               : std::vector<std::string>{};
    if (addresses.empty() || !std::ranges::all_of(addresses, net::is_public_address))
      refuse(line, "this URL is not known to be public");
  }
}

std::vector<std::string> ids_of_bases(backend::Builder& builder, const backend::BuildRequest& request) {
  std::vector<std::string> ids;
  const auto& dockerfile = request.dockerfile;
  for (const auto& [reference, line] : dockerfile.images) {
    try {
      provision::resolve_image(reference);
      const auto id = builder.find_base(reference);
      if (!id && request.pull == PullPolicy::never)
        fail(ErrorCode::image_not_found, "the image " + in_quotes(reference) + " is not here",
             "pull it, or leave out --pull never");
      ids.push_back(id.value_or(""));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::image_not_found && error.code() != ErrorCode::invalid_argument) throw;
      document::fail_at(dockerfile.file, line, error.what(), error.hint(), error.code());
    }
  }
  return ids;
}

// Each builder numbers its steps in its own way.
bool begins_step(std::string_view line) {
  return line.starts_with("Step ") || line.starts_with("STEP ") ||
         (line.starts_with('#') && contains(line.substr(0, 6), " [") && !contains(line, "[internal]"));
}

std::string run_build(const Manager::Context& context, backend::BuildRequest request) {
  auto scratch = (fs::temp_directory_path() / "sandboxctl-build-XXXXXX").string();
  if (::mkdtemp(scratch.data()) == nullptr) fail_errno("make a folder for the build");
  const Rollback remove{[&] { context.clean_up([&] { remove_tree(scratch); }); }};
  request.scratch = scratch;
  wire::OutputBuffer output{0, 4 * KiB};
  request.on_output = [&](std::string_view text) {
    output.append(text);
    for (const auto line : split(text, '\n')) {
      if (!trim(line).empty())
        context.emit(begins_step(line) ? EventLevel::progress : EventLevel::detail, printable(trim(line)));
    }
  };
  try {
    auto id = context.backend->builder().build(request);
    context.emit(EventLevel::detail, "");
    return id;
  } catch (const StartError& error) {
    fail(error.code(), printable(std::string{error.what()} + "\n" + std::string{trim(output.slice(0))}),
         error.hint());
  }
}

ObtainedImage build(const Manager::Context& context, const project::ImageSource& source,
                    const ImageOptions& options) {
  auto* const images = context.backend->images();
  const auto& spec = options.spec;
  if (images == nullptr && spec.registry.empty())
    context.backend->refuse("a build with no --registry", "name one that the nodes can pull from");
  const auto hides = [&options, state = fs::weakly_canonical(context.state.path())](const fs::path& path) {
    return path == state || (options.hides && options.hides(path));
  };
  const auto text =
      source.dockerfile_text.empty() ? document::read_source(source.dockerfile) : source.dockerfile_text;
  backend::BuildRequest request{
      .context = workspace::BuildContext{source.context, source.dockerfile, source.dockerfile_text, hides},
      .dockerfile = workspace::read_dockerfile(text, source.dockerfile, source.arguments),
      .platform = source.platform,
      .target = source.target,
      .arguments = source.arguments,
      .secrets = source.secrets,
      .pull = pull_policy_of(source, spec),
      .uses_cache = source.uses_cache,
      .stop = options.stop};
  if (options.is_confined) {
    require_confinement(request.dockerfile);
    request.confined_to =
        Spec{.network = "public", .start_timeout = spec.start_timeout, .allow_hosts = spec.allow_hosts};
  }
  const auto bases = ids_of_bases(context.backend->builder(), request);
  const auto scan = workspace::scan_build_context(request.context, options.stop);
  request.ignore_rules = scan.ignore_rules;
  const auto key =
      wire::Json::array({scan.digest, text, bases, source.arguments, source.target, source.platform});
  const auto reference = (images == nullptr ? spec.registry + "/" : "") + built_repository + ":" +
                         sha256_hex(wire::dump(key)).substr(0, 24);
  request.reference = reference;
  const bool may_be_stale =
      request.pull == PullPolicy::always || !request.uses_cache || !request.dockerfile.downloads.empty();
  const auto known = images != nullptr && !may_be_stale ? images->find(reference) : std::nullopt;
  return {.reference = reference, .source = known ? known->id : run_build(context, std::move(request))};
}

}  // namespace

project::ImageSource image_source_of(const Spec& spec) {
  if (spec.build.empty()) return {.reference = spec.image, .platform = spec.platform};
  const auto found = workspace::find_build_context(spec.build);
  project::ImageSource source{.context = found.folder,
                              .dockerfile = found.dockerfile,
                              .arguments = spec.build_args,
                              .target = spec.build_target,
                              .platform = spec.platform};
  for (const auto& text : spec.build_secrets) {
    const auto secret = spec::parse_build_secret(text);
    source.secrets[secret.id] = secret.read();
  }
  return source;
}

ObtainedImage obtain_image(const Manager::Context& context, const project::ImageSource& source,
                           const ImageOptions& options) {
  const bool is_built = source.reference.empty();
  auto obtained = is_built ? build(context, source, options)
                           : ObtainedImage{.reference = provision::resolve_image(source.reference)};
  if (!is_built) obtained.source = obtained.reference;
  const auto pull = is_built ? PullPolicy::never : pull_policy_of(source, options.spec);
  obtained.image = context.backend->obtain_image(
      {obtained.source, pull, source.platform, options.spec.node_selector}, context.emit, options.stop);
  return obtained;
}

}  // namespace sandboxctl::lifecycle
