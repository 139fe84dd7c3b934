#pragma once

#include "net/headers.h"

namespace sandboxctl::net {

/// Decompresses gzip or deflate, a piece at a time. Throws TransportError for damaged or truncated input.
BodySource inflated(BodySource source);

}  // namespace sandboxctl::net
