#include "backend/kubernetes/volume_claims.h"

#include <sandboxctl/units.h>

#include "base/environment.h"
#include "base/random.h"

namespace sandboxctl::backend::kubernetes {
namespace {

// Zero turns claims off.
std::uint64_t volume_claim_size() {
  const auto text = variable("SANDBOXCTL_VOLUME_SIZE");
  return text ? parse_size(*text) : 10 * GiB;
}

Json volume_claim(const std::string& name) {
  return {{"apiVersion", "v1"},
          {"kind", "PersistentVolumeClaim"},
          {"metadata", {{"name", name}, {"labels", {{"sandboxctl.work", "true"}}}}},
          {"spec",
           {{"accessModes", Json::array({"ReadWriteOnce"})},
            {"resources", {{"requests", {{"storage", std::to_string(volume_claim_size())}}}}}}}};
}

}  // namespace

// A dry run passes through admission, which checks the quota and fills in the default class. Listing the
// classes would need a ClusterRole.
bool can_claim_storage(Api& api) {
  if (volume_claim_size() == 0) return false;
  const auto response = api.send({.method = "POST",
                                  .target = api.path("persistentvolumeclaims?dryRun=All"),
                                  .body = wire::dump(volume_claim("sandboxctl-trial-" + random_hex(8)))});
  if (response.status == 403) return false;
  if (!response.ok()) fail_with(response);
  const auto json = wire::parse_json(response.body, fault_code);
  return !Fields{json, fault_code}.object("spec").text("storageClassName").empty();
}

void make_volume_claims(Api& api, const ContainerRequest& request) {
  for (const auto& volume : request.volumes) {
    if (!volume.name.empty() && !has_volume_claim(api, volume.name))
      api.create("persistentvolumeclaims", volume_claim(volume.name));
  }
}

bool has_volume_claim(Api& api, const std::string& name) {
  const auto json = api.get("persistentvolumeclaims/" + name);
  return json && !Fields{*json, fault_code}.object("metadata").has("deletionTimestamp");
}

}  // namespace sandboxctl::backend::kubernetes
