#pragma once

#include "serve/server.h"

// These functions read and write E2B's JSON of a sandbox.
namespace sandboxctl::serve {

/// Reads the request to create one. Throws UsageError.
SandboxRecord read_new_sandbox(const Server& server, const Call& call, const Json& body);
/// Reads `pausedRetentionSeconds`, where zero is for ever.
std::int64_t read_retention(Fields& request);

/// Gives what a client needs to use the sandbox.
Json connection_json(const Settings& settings, const SandboxRecord& record);
Json detail_json(const Settings& settings, const SandboxRecord& record);

}  // namespace sandboxctl::serve
