#pragma once

#include <filesystem>

#include "wire/guest_policy.h"

namespace sandboxctl::server {

/// Adds the gateway's authority to the system's stores and to Java's, for clients that read no variable. A
/// failure is only logged.
void trust_gateway(const wire::GuestPolicy& guest_policy, const Environment& image_env);

/// Says whether a write to `path` could change a file of the user's.
bool lies_in_mount(const std::filesystem::path& path, const wire::GuestPolicy& guest_policy);

}  // namespace sandboxctl::server
