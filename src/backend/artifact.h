#pragma once

#include <stop_token>
#include <string>

namespace sandboxctl::backend {

/// Gives the only layer of an OCI artifact, with the user's logins and with no engine. Throws UsageError.
std::string pull_artifact(const std::string& name, std::size_t max_bytes, bool is_public_only,
                          const std::stop_token& stop);

}  // namespace sandboxctl::backend
