#pragma once

#include "net/headers.h"

namespace sandboxctl::gateway {

/// Decompresses gzip or deflate, a piece at a time. Throws net::TransportError for damaged or truncated
/// input.
net::BodySource inflated(net::BodySource source);

}  // namespace sandboxctl::gateway
