#pragma once

#include <sandboxctl/command.h>

namespace sandboxctl::backend::docker {

/// Gives the proxy variables, in upper and lower case. They come from `proxies.default` in the docker CLI's
/// config.json if that is set, and otherwise from this process.
Environment proxy_variables();

}  // namespace sandboxctl::backend::docker
