#pragma once

#include <stop_token>
#include <string>

#include <sandboxctl/event.h>

namespace sandboxctl::provision {

/// Expands an alias, and throws UsageError for what cannot be a reference.
std::string resolve_image(const std::string& name);

/// Gives a platform's architecture as Go names it, or an empty string for no platform. Throws UsageError.
std::string architecture_of(const std::string& platform);

}  // namespace sandboxctl::provision
