#pragma once

namespace sandboxctl::server {

/// Does a wire::HostJob, and gives the exit status. This runs on the host, for the local engine.
int run_host_job();

}  // namespace sandboxctl::server
