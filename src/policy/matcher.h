#pragma once

#include <optional>

#include "policy/inference.h"
#include "policy/permit.h"
#include "policy/placeholders.h"
#include "policy/scm/forges.h"

namespace sandboxctl::policy {

/// Finds the rule for each request. It opens no connection, and is safe to use from several threads.
class PolicyMatcher {
 public:
  /// The file `request_count` counts the requests to the model across restarts. With an empty path, nothing
  /// is counted.
  PolicyMatcher(Rules given_rules, const std::string& seed, const std::filesystem::path& request_count = {});
  PolicyMatcher(const PolicyMatcher&) = delete;
  PolicyMatcher& operator=(const PolicyMatcher&) = delete;
  ~PolicyMatcher() = default;

  /// Throws to deny the request.
  Permit route(const Request& request);
  /// Says whether the site is sent secrets, so that its replies could hold one.
  [[nodiscard]] bool receives_secrets(const net::Site& site) const;

  const Rules rules;
  const Placeholders placeholders;

 private:
  Permit find_permit(const Request& request);

  Forges forges_;
  std::optional<InferenceRoute> inference_;
};

}  // namespace sandboxctl::policy
