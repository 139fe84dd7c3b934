#include "sandbox/origin.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/draft.h"
#include "base/sha256.h"
#include "base/text.h"
#include "provision/images.h"
#include "provision/payload.h"
#include "sandbox/labels.h"
#include "wire/config.h"
#include "wire/json.h"
#include "wire/output_buffer.h"
#include "workspace/build_context.h"

namespace sandboxctl::sandbox {
namespace {

// Gives the image's id, since a build beside this one may move the tag.
std::string build_dockerfile(const Manager::Host& host, const Spec& spec, const std::stop_token& stop) {
  const auto context = workspace::find_build_context(spec.build);
  const auto tar = make_spool(host.state.path());
  workspace::write_build_context(
      context, host.state.path(),
      [&](std::string_view bytes) { write_all(tar.get(), bytes, "to the state folder"); }, stop);
  ::lseek(tar.get(), 0, SEEK_SET);

  wire::OutputBuffer output{0, 4 * KiB};
  const auto take = [&](std::string_view text) {
    output.append(text);
    if (trim(text).empty()) return;
    host.tell(text.starts_with("Step ") ? EventLevel::progress : EventLevel::detail, printable(trim(text)));
  };
  try {
    auto id = host.engine->build(
        {.context = [&](std::span<char> buffer) { return read_or_fail(tar.get(), buffer); },
         .dockerfile = context.dockerfile,
         .reference = spec.image,
         .platform = spec.platform,
         .pulls_base = spec.pull == PullPolicy::always,
         .on_output = take,
         .stop = stop});
    host.tell(EventLevel::detail, "");
    return id;
  } catch (const StartError& error) {
    fail(error.code(), printable(std::string{error.what()} + "\n" + std::string{trim(output.slice(0))}),
         error.hint());
  }
}

}  // namespace

Identity Origin::account() const { return agent.uid != 0 ? agent : workspace::stand_in_for_root; }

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
  Origin origin{.source = spec.build.empty() ? spec.image : build_dockerfile(host, spec, stop)};
  const auto policy = spec.build.empty() ? spec.pull : PullPolicy::never;
  origin.image =
      provision::obtain_image(*host.engine, {origin.source, policy, spec.platform}, host.tell, stop);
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
