#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gateway/rules.h"

// From a profile's name to a Provider. Each call throws UsageError.
namespace sandboxctl::gateway {

/// With the public host, and the usual variables as its secret. `none` gives nothing.
std::optional<Provider> provider_for(std::string_view profile);
/// For a self-managed host.
void move_provider(Provider& provider, const Url& url);
std::string parse_repository(const Provider& provider, std::string_view text);
std::string parse_branch_prefix(std::string_view text);
/// Those of these git remotes that are on the provider's host. There must be one.
std::vector<std::string> repositories_among(const Provider& provider,
                                            const std::vector<std::string>& remotes);

}  // namespace sandboxctl::gateway
