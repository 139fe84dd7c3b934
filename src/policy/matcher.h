#pragma once

#include <optional>

#include "policy/inference.h"
#include "policy/permit.h"
#include "policy/placeholders.h"
#include "policy/scm/forges.h"

namespace sandboxctl::policy {

/// Says where a TCP connection that a rule allows is to go.
struct TcpPermit {
  std::string rule{};
  net::Site site{};
  /// This is null for a host that must be public.
  const Upstream* upstream = nullptr;
};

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
  /// Gives nothing for a site that is served by HTTP, or not at all.
  [[nodiscard]] std::optional<TcpPermit> route_tcp(const net::Site& site) const;
  [[nodiscard]] bool has_http_rule(const net::Site& site) const;
  /// Gives the ports of the host to which anything may pass. Throws to deny a host that has none.
  [[nodiscard]] std::vector<std::uint16_t> open_ports(const std::string& host) const;
  /// Throws if `deny` has named the site.
  void refuse_if_denied(const net::Site& site) const;
  /// The changes lie on top of `rules`, with the latest last.
  void set_changes(std::vector<RuleChange> changes);

  /// Says whether the site is sent secrets, so that its replies could hold one.
  [[nodiscard]] bool receives_secrets(const net::Site& site) const;

  const Rules rules;
  const Placeholders placeholders;

 private:
  Permit find_permit(const Request& request);
  [[nodiscard]] std::optional<Permit> answer_for_login(const Request& request) const;
  /// Gives the rules of `allow` for the site, those of the changes included.
  [[nodiscard]] std::vector<Rule> rules_for(const net::Site& site) const;
  [[nodiscard]] bool is_denied(const net::Site& site) const;

  Forges forges_;
  std::optional<InferenceRoute> inference_;
  mutable std::mutex changes_mutex_;
  std::vector<RuleChange> changes_;
};

/// Gives the denial of bytes that are not HTTP.
[[nodiscard]] LiftableDenial denial_of_tcp(const net::Site& site);

}  // namespace sandboxctl::policy
