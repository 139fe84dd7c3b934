#pragma once

#include "backend/image_store.h"

namespace sandboxctl::wire {
class Fields;
}

namespace sandboxctl::backend {

/// `config` is the object with an image's run settings, which Docker's API and the OCI write alike.
Image describe_image(std::string id, std::string architecture, wire::Fields config);

}  // namespace sandboxctl::backend
