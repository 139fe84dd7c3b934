#pragma once

#include "api/routes.h"

// envd is the program in E2B's sandboxes. These routes take its messages, which `sandboxctl serve` passes on
// without their envelopes, and give its replies. An error before a reply has our own form.
namespace sandboxctl::server::envd {

std::vector<Endpoint> process_routes(Services& services);
std::vector<Endpoint> file_routes(Services& services);
std::vector<Endpoint> watch_routes(Services& services);
/// These are the routes for metrics and ports.
std::vector<Endpoint> system_routes(Services& services);

}  // namespace sandboxctl::server::envd
