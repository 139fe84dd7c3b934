#include "lifecycle/image/base_image.h"

#include <algorithm>
#include <set>

#include "backend/labels.h"
#include "base/sha256.h"
#include "base/text.h"
#include "provision/payload.h"
#include "wire/config.h"
#include "wire/json.h"

namespace sandboxctl::lifecycle {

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

BaseImage base_image_of(const ObtainedImage& obtained, const Spec& spec) {
  BaseImage base{.image = obtained.image, .source = obtained.source, .reference = obtained.reference};
  if (!spec.root)
    base.agent = workspace::agent_identity(spec.mounts, backend::read_image_labels(base.image.labels).agent);
  return base;
}

BaseImage find_base_image(const Manager::Context& context, const Spec& spec, const std::stop_token& stop) {
  return base_image_of(obtain_image(context, image_source_of(spec), {.spec = spec, .stop = stop}), spec);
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
  return std::string{built_repository} + ":" + sha256_hex(build_context.dockerfile.native()).substr(0, 12);
}

std::string installation_recipe(const Spec& spec) {
  auto recipe =
      wire::Json::array({spec.sudo, std::set<std::string>{spec.packages.begin(), spec.packages.end()}});
  for (const auto& tool : spec.tools)
    recipe.push_back(wire::Json::array({tool.packages, tool.install, tool.verify}));
  return wire::dump(recipe);
}

std::string prepared_reference(const Spec& spec, const BaseImage& base) {
  auto recipe = wire::Json::array({base.image.id, base.image.architecture, provision::payload_version(),
                                   base.account().uid, base.account().gid, installation_recipe(spec)});
  for (const auto& step : base.steps) recipe.push_back(step.digest());
  return std::string{prepared_repository} + ":" + sha256_hex(wire::dump(recipe)).substr(0, 32);
}

}  // namespace sandboxctl::lifecycle
