#pragma once

#include "gateway/request.h"

namespace sandboxctl::gateway {

/// Undoes gzip or deflate, a piece at a time. Throws TransportError for what is damaged or cut short.
BodySource inflated(BodySource source);

}  // namespace sandboxctl::gateway
