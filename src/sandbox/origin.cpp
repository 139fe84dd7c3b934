#include "sandbox/origin.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/draft.h"
#include "base/sha256.h"
#include "base/text.h"
#include "provision/images.h"
#include "provision/payload.h"
#include "sandbox/cluster/fit.h"
#include "sandbox/labels.h"
#include "wire/config.h"
#include "wire/json.h"
#include "wire/output_buffer.h"

namespace sandboxctl::sandbox {

std::string build_image(const Manager::Host& host, const workspace::BuildContext& context,
                        engine::BuildRequest request) {
  const auto tar = make_spool(host.state.path());
  workspace::write_build_context(
      context, host.state.path(),
      [&](std::string_view bytes) { write_all(tar.get(), bytes, "to the state folder"); }, request.stop);
  ::lseek(tar.get(), 0, SEEK_SET);

  wire::OutputBuffer output{0, 4 * KiB};
  request.context = [&](std::span<char> buffer) { return read_or_fail(tar.get(), buffer); };
  request.dockerfile = context.dockerfile;
  request.on_output = [&](std::string_view text) {
    output.append(text);
    if (trim(text).empty()) return;
    host.tell(text.starts_with("Step ") ? EventLevel::progress : EventLevel::detail, printable(trim(text)));
  };
  try {
    auto id = host.engine->build(request);
    host.tell(EventLevel::detail, "");
    return id;
  } catch (const StartError& error) {
    fail(error.code(), printable(std::string{error.what()} + "\n" + std::string{trim(output.slice(0))}),
         error.hint());
  }
}

Identity Origin::account() const {
  return agent.uid != 0 || stays_as_is ? agent : workspace::stand_in_for_root;
}

// What was written in a VOLUME is not in a commit.
bool Origin::is_ready() const {
  for (const auto& volume : image.volumes) {
    for (const auto* path : {wire::install_folder, "/etc", "/home/agent", "/tmp", "/var/log/sandboxctl"}) {
      if (workspace::is_within(path, workspace::normal_guest_path("/" + volume))) return false;
    }
  }
  return is_prepared;
}

Origin find_origin(const Manager::Host& host, const Spec& spec, const std::stop_token& stop) {
  Origin origin{.source = spec.image};
  if (!spec.build.empty()) {
    origin.source = build_image(host, workspace::find_build_context(spec.build),
                                {.reference = spec.image,
                                 .platform = spec.platform,
                                 .pulls_base = spec.pull == PullPolicy::always,
                                 .stop = stop});
  }
  const auto policy = spec.build.empty() ? spec.pull : PullPolicy::never;
  origin.image =
      host.engine->cluster() != nullptr
          ? image_on_nodes(spec.image, spec)
          : provision::obtain_image(*host.engine, {origin.source, policy, spec.platform}, host.tell, stop);
  if (!spec.root)
    origin.agent = workspace::agent_identity(spec.mounts, read_image_labels(origin.image.labels).agent);
  return origin;
}

Origin prefer_prepared(const Manager::Host& host, const Spec& spec, Origin origin) {
  if (const auto prepared = host.engine->find_image(prepared_reference(spec, origin))) {
    origin.source = prepared->id;
    origin.is_prepared = true;
  }
  return origin;
}

std::string built_reference(const std::filesystem::path& build) {
  const auto context = workspace::find_build_context(build);
  return std::string{built_repository} + ":" +
         sha256_hex((context.folder / context.dockerfile).native()).substr(0, 12);
}

std::string installation_recipe(const Spec& spec) {
  auto recipe =
      wire::Json::array({spec.sudo, std::set<std::string>{spec.packages.begin(), spec.packages.end()}});
  for (const auto& tool : spec.tools)
    recipe.push_back(wire::Json::array({tool.packages, tool.install, tool.verify}));
  return wire::dump(recipe);
}

std::string prepared_reference(const Spec& spec, const Origin& origin) {
  const auto recipe = wire::Json::array({origin.image.id, provision::payload_version(), origin.account().uid,
                                         origin.account().gid, installation_recipe(spec)});
  return std::string{prepared_repository} + ":" + sha256_hex(wire::dump(recipe)).substr(0, 32);
}

}  // namespace sandboxctl::sandbox
