#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/rules.h"

// These functions build a Provider from a profile's name. Each throws UsageError.
namespace sandboxctl::policy {

/// Gives a provider for the public host, with its secret in the usual variables. The profile `none` gives
/// nothing.
std::optional<Provider> provider_for(std::string_view profile);
/// Points the provider at a self-managed host.
void move_provider(Provider& provider, const net::Url& url);
std::string parse_repository(const Provider& provider, std::string_view text);
std::string parse_branch_prefix(std::string_view text);
/// Gives the repositories of the git remotes that are on the provider's host. There must be at least one.
std::vector<std::string> repositories_among(const Provider& provider,
                                            const std::vector<std::string>& remotes);

}  // namespace sandboxctl::policy
