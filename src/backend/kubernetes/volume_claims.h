#pragma once

#include "backend/backend.h"
#include "backend/kubernetes/api.h"

// A named volume is a PersistentVolumeClaim of the default StorageClass. No pod owns the claim, so it
// outlasts the pods.
namespace sandboxctl::backend::kubernetes {

/// Says whether the caller may create a claim, and the cluster would give it a StorageClass.
bool can_claim_storage(Api& api);
/// Creates a claim for each named volume of the request that has none yet.
void make_volume_claims(Api& api, const ContainerRequest& request);
bool has_volume_claim(Api& api, const std::string& name);

}  // namespace sandboxctl::backend::kubernetes
