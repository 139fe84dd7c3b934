#include "backend/artifact.h"

#include "backend/local/images/registry.h"
#include "base/error.h"

namespace sandboxctl::backend {

std::string pull_artifact(const std::string& name, std::size_t max_bytes, bool is_public_only,
                          const std::stop_token& stop) {
  const auto reference = local::parse_reference(name);
  local::Registry registry{reference, [](std::string_view) {}, stop, is_public_only};
  const auto manifest = local::read_manifest(registry.manifest(reference.tag + reference.digest));
  if (manifest.layers.size() != 1)
    fail(ErrorCode::invalid_argument, "it is an image, and not a single archive", "correct its name");
  return registry.read_blob(manifest.layers.front(), max_bytes);
}

}  // namespace sandboxctl::backend
