#pragma once

#include "backend/local/images/archive.h"
#include "backend/local/images/reference.h"

namespace sandboxctl::backend::local {

/// Fetches an image's configuration, and those of its layers that the store lacks.
UnpackedImage pull(const Store& store, const Reference& reference, const std::string& architecture,
                   const EventHandler& emit, const std::stop_token& stop);

}  // namespace sandboxctl::backend::local
