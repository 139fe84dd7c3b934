#pragma once

#include "wire/host_job.h"

namespace sandboxctl::server {

/// Enters a new mount namespace, and makes the job's mounts in it.
void make_mounts(const wire::HostJob& job);

}  // namespace sandboxctl::server
