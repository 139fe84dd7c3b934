#pragma once

#include "base/fd.h"
#include "wire/host_job.h"

namespace sandboxctl::server {

/// Listens on the host's loopback, and leaves a process that joins each connection to its port in `network`.
/// That process keeps stdout, and ends when the pipe `life` is closed.
///
/// Pasta could forward these ports, but Debian 12's stalls for ever in a large transfer.
void start_port_relay(const std::vector<wire::PublishedPort>& ports, int network, Pipe& life);

}  // namespace sandboxctl::server
