#pragma once

namespace sandboxctl::server {

/// Makes every call that would give a file a setuid or setgid mode fail, in this process and all that it
/// starts. This is for a sandbox in which the agent's files belong to root on the host.
void forbid_setid_modes();

}  // namespace sandboxctl::server
