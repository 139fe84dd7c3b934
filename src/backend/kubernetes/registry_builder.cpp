#include "backend/kubernetes/registry_builder.h"

#include "backend/local/images/registry.h"
#include "base/text.h"

namespace sandboxctl::backend::kubernetes {
namespace {

Image settings_in_registry(const Image& image, const std::stop_token& stop) try {
  const auto reference = local::parse_reference(image.id);
  local::Registry registry{reference, [](std::string_view) {}, stop};
  const auto manifest = local::choose_manifest(
      local::read_manifest(registry.manifest(reference.tag + reference.digest)), image.architecture,
      [&](const local::Descriptor& one) { return registry.manifest(one.digest); });
  return local::read_image_config(registry.read_blob(manifest.config, local::max_document_bytes)).image;
} catch (const Error& error) {
  fail(error.code(), "cannot read the command of the image " + in_quotes(image.id) + ": " + error.what(),
       error.hint());
}

}  // namespace

std::string RegistryBuilder::build(const BuildRequest& request) {
  others_.build(request).push();
  return request.reference;
}

Image RegistryBuilder::with_settings(const Image& image, PullPolicy pull, const std::stop_token& stop) const {
  auto found = pull == PullPolicy::always ? std::nullopt : others_.describe(image.id);
  if (!found && pull == PullPolicy::never) {
    fail(ErrorCode::image_not_found,
         "a service needs the command of the image " + in_quotes(image.id) + ", which only the nodes have",
         "leave out --pull never, or pull it on this machine too");
  }
  auto whole = found ? std::move(*found) : settings_in_registry(image, stop);
  whole.id = image.id;
  whole.architecture = image.architecture;
  // A pod has no volume for these.
  whole.volumes.clear();
  return whole;
}

}  // namespace sandboxctl::backend::kubernetes
