#include "lifecycle/image/base_image.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "backend/labels.h"
#include "base/atomic_file.h"
#include "base/sha256.h"
#include "base/text.h"
#include "provision/payload.h"
#include "wire/config.h"
#include "wire/json.h"
#include "wire/output_buffer.h"

namespace sandboxctl::lifecycle {

std::string build_image(const Manager::Context& context, const workspace::BuildContext& build_context,
                        backend::BuildRequest request) {
  auto& images = context.backend->require_images("--build");
  const auto tar = make_spool(context.state.path());
  workspace::write_build_context(
      build_context, context.state.path(),
      [&](std::string_view bytes) { write_all(tar.get(), bytes, "to the state folder"); }, request.stop);
  ::lseek(tar.get(), 0, SEEK_SET);

  wire::OutputBuffer output{0, 4 * KiB};
  request.context = [&](std::span<char> buffer) { return read_or_fail(tar.get(), buffer); };
  request.folder = build_context.folder;
  request.dockerfile = build_context.dockerfile;
  request.on_output = [&](std::string_view text) {
    output.append(text);
    if (trim(text).empty()) return;
    context.emit(text.starts_with("Step ") ? EventLevel::progress : EventLevel::detail,
                 printable(trim(text)));
  };
  try {
    auto id = images.build(request);
    context.emit(EventLevel::detail, "");
    return id;
  } catch (const StartError& error) {
    fail(error.code(), printable(std::string{error.what()} + "\n" + std::string{trim(output.slice(0))}),
         error.hint());
  }
}

Identity BaseImage::account() const {
  return agent.uid != 0 || skip_agent_account ? agent : workspace::fallback_agent;
}

// What was written in a VOLUME is not in a commit.
bool BaseImage::is_ready() const {
  for (const auto& volume : image.volumes) {
    for (const auto* path : {wire::install_folder, "/etc", "/home/agent", "/tmp", "/var/log/sandboxctl"}) {
      if (workspace::is_within(path, workspace::normal_guest_path("/" + volume))) return false;
    }
  }
  return is_prepared;
}

BaseImage find_base_image(const Manager::Context& context, const Spec& spec, const std::stop_token& stop) {
  BaseImage base{.source = spec.image};
  if (!spec.build.empty()) {
    base.source = build_image(context, workspace::find_build_context(spec.build),
                              {.reference = spec.image,
                               .platform = spec.platform,
                               .pulls_base = spec.pull == PullPolicy::always,
                               .stop = stop});
  }
  const auto policy = spec.build.empty() ? spec.pull : PullPolicy::never;
  base.image = context.backend->obtain_image({base.source, policy, spec.platform, spec.node_selector},
                                             context.emit, stop);
  if (!spec.root)
    base.agent = workspace::agent_identity(spec.mounts, backend::read_image_labels(base.image.labels).agent);
  return base;
}

BaseImage prefer_prepared(const Manager::Context& context, const Spec& spec, BaseImage base) {
  if (const auto prepared =
          context.backend->require_images("a prepared image").find(prepared_reference(spec, base))) {
    base.source = prepared->id;
    base.is_prepared = true;
  }
  return base;
}

std::string built_reference(const std::filesystem::path& build) {
  const auto build_context = workspace::find_build_context(build);
  return std::string{built_repository} + ":" +
         sha256_hex((build_context.folder / build_context.dockerfile).native()).substr(0, 12);
}

std::string installation_recipe(const Spec& spec) {
  auto recipe =
      wire::Json::array({spec.sudo, std::set<std::string>{spec.packages.begin(), spec.packages.end()}});
  for (const auto& tool : spec.tools)
    recipe.push_back(wire::Json::array({tool.packages, tool.install, tool.verify}));
  return wire::dump(recipe);
}

std::string prepared_reference(const Spec& spec, const BaseImage& base) {
  const auto recipe = wire::Json::array({base.image.id, base.image.architecture, provision::payload_version(),
                                         base.account().uid, base.account().gid, installation_recipe(spec)});
  return std::string{prepared_repository} + ":" + sha256_hex(wire::dump(recipe)).substr(0, 32);
}

}  // namespace sandboxctl::lifecycle
