#pragma once

#include <optional>

#include "policy/permit.h"
#include "wire/json.h"

// The rules for git, GitHub and GitLab share these helpers.
namespace sandboxctl::policy {

/// Holds the providers on one host.
class Grants {
 public:
  explicit Grants(std::vector<const Provider*> providers) : providers_(std::move(providers)) {}

  /// Gives a provider for a request that concerns no repository.
  [[nodiscard]] const Provider& any() const { return *providers_.front(); }
  [[nodiscard]] const std::vector<const Provider*>& all() const { return providers_; }
  /// These two deny the request if no provider grants that access to the repository.
  [[nodiscard]] const Provider& reader_of(const std::string& repository) const;
  [[nodiscard]] const Provider& publisher_of(const std::string& repository) const;
  /// Denies a request for which no profile has a rule.
  [[noreturn]] void deny_unknown(const Request& request) const;

 private:
  std::vector<const Provider*> providers_;
};

Permit permit_for(const Provider& provider, const Request& request);

/// Passes the request's JSON object to `check`, and forwards that same object, serialised anew.
void inspect_json(Permit& permit, std::string condition,
                  std::function<void(Permit&, Inspection&, const wire::Json&)> check);
void require_only_keys(const wire::Json& object, std::string_view names);
/// Gives the member `key`, or an empty string unless that is a string.
std::string text_in(const wire::Json& object, const std::string& key);
/// `head` is a branch, or `OWNER:BRANCH`.
void require_own_branch(const Provider& provider, const std::string& repository, std::string head);
[[noreturn]] void deny_beyond_publishing(const std::string& reason);

/// Gives the part of the path below `base`, with its leading slash.
std::optional<std::string> path_below(const net::Url& base, const net::Url& url);

/// Each throws to deny the request. `path` is the part below the provider's URL.
Permit route_git(const Grants& grants, const Request& request, const std::string& path);
Permit route_github_rest(const Grants& grants, const Request& request, const std::string& path);
Permit route_github_graphql(const Grants& grants, const Request& request);
Permit route_gitlab(const Grants& grants, const Request& request, const std::string& path);

}  // namespace sandboxctl::policy
