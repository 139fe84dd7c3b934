#pragma once

#include <optional>

#include "gateway/passage.h"
#include "wire/json.h"

// What the rules for git, GitHub and GitLab share.
namespace sandboxctl::gateway {

/// The providers on one host.
class Grants {
 public:
  explicit Grants(std::vector<const Provider*> providers) : providers_(std::move(providers)) {}

  /// For what concerns no repository.
  [[nodiscard]] const Provider& any() const { return *providers_.front(); }
  [[nodiscard]] const std::vector<const Provider*>& all() const { return providers_; }
  /// These two deny it if there is none.
  [[nodiscard]] const Provider& reader_of(const std::string& repository) const;
  [[nodiscard]] const Provider& publisher_of(const std::string& repository) const;
  /// For a request that no profile has a rule for.
  [[noreturn]] void deny_unknown(const Request& request) const;

 private:
  std::vector<const Provider*> providers_;
};

Passage passage_to(const Provider& provider, const Request& request);

/// Has `check` see the request's JSON object, and sends that object as it was seen, written anew.
void inspect_json(Passage& passage, std::string condition,
                  std::function<void(Passage&, Inspection&, const wire::Json&)> check);
void require_only_keys(const wire::Json& object, std::string_view names);
/// Empty unless it is a string.
std::string text_in(const wire::Json& object, const std::string& key);
/// `head` is a branch, or `OWNER:BRANCH`.
void require_own_branch(const Provider& provider, const std::string& repository, std::string head);
[[noreturn]] void deny_beyond_publishing(const std::string& reason);

/// The part of the path below `base`, from its slash on.
std::optional<std::string> path_below(const Url& base, const Url& url);
/// Whether `word` is one of `words`, which are joined with spaces.
bool is_among(std::string_view word, std::string_view words);

/// Each throws to deny the request. `path` is the part below the provider's URL.
Passage route_git(const Grants& grants, const Request& request, const std::string& path);
Passage route_github_rest(const Grants& grants, const Request& request, const std::string& path);
Passage route_github_graphql(const Grants& grants, const Request& request);
Passage route_gitlab(const Grants& grants, const Request& request, const std::string& path);

}  // namespace sandboxctl::gateway
