#pragma once

#include "sandbox/starting.h"

// A cluster keeps no prepared image. So a pod's first server is a builder, through which packages and tools
// are installed, and which then ends every process and makes way for the sandbox's own.
namespace sandboxctl::sandbox {

/// For a pod whose builder is prepared. `config` is the next server's, encoded.
void install_in_pod(const Starting& starting, const Installation& missing, const std::string& config);

}  // namespace sandboxctl::sandbox
