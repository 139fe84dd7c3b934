#pragma once

#include "gateway/gateway.h"

namespace sandboxctl::gateway {

/// Carries any bytes between a client that has dialled `site` and the server of `permit`, and logs the
/// outcome. Each direction ends by itself.
async::Task<> carry_tcp(Gateway& gateway, async::Stream& client, net::Site site, policy::TcpPermit permit);

}  // namespace sandboxctl::gateway
