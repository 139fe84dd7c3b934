#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/request.h"
#include "policy/secret.h"
#include "wire/guest_policy.h"

// These types hold a policy once it is parsed.
namespace sandboxctl::policy {

inline constexpr auto inference_host = "inference.local";
/// The audit log names this rule for a request to the model, and for a failure of the model's server.
inline constexpr auto inference_rule = "inference";

struct Rule {
  /// The name appears in the audit log, and reads like `allow[2]`.
  std::string name{};
  /// The pattern is a name, `*.NAME` for all its subdomains, or `*`. A service's rules use neither this nor
  /// `ports`.
  std::string host{};
  std::vector<std::uint16_t> ports{443, 80};
  std::vector<std::string> methods{"GET", "HEAD"};
  /// `*` matches within one segment, and `**` matches any number of segments.
  std::vector<std::string> paths{"/**"};
  /// Servers differ on whether `%2F` ends a segment.
  bool allows_encoded_slashes = false;
  /// No policy file can ask for this.
  bool has_every_port = false;
  /// Any bytes pass to the one host and port, and no request is read.
  bool is_tcp = false;

  [[nodiscard]] bool covers(const net::Site& site) const;
  /// Checks only the method and the path.
  [[nodiscard]] bool allows(const Request& request) const;
};

/// `allow` and `deny` make these while a sandbox runs.
struct RuleChange {
  /// A denial uses only the rule's host and ports.
  bool is_denial = false;
  Rule rule{};
};

/// A credential is a secret, and the one way in which it may be sent.
struct Credential {
  /// This is null if the server needs no secret.
  std::shared_ptr<Secret> secret{};
  /// The placeholder is derived from this label.
  std::string label{};
  /// The secret may be sent in these headers, whose names are in lower case.
  std::vector<std::string> headers{"authorization"};
  /// These variables hold the placeholder in the sandbox. If there are none, the gateway adds the secret by
  /// itself.
  std::vector<std::string> variables{};
};

/// An upstream is a server that the user named, and which may therefore have a private address.
struct Upstream {
  net::Url url{};
  /// These CAs are trusted for the server in place of the system's.
  std::filesystem::path ca_file{};
  Credential credential{};
};

enum class Brand { github, gitlab };

struct Provider : Upstream {
  /// This is the profile's name, such as `github-read`.
  std::string name{};
  Brand brand = Brand::github;
  bool publishes = false;
  net::Url api_url{};
  /// Each entry is `owner/name`, in lower case.
  std::vector<std::string> repositories{};
  std::string branch_prefix = "agent/";
};

struct Inference : Upstream {
  /// If this is empty, the agent chooses the model.
  std::string model{};
  std::optional<std::uint64_t> max_requests{};
  /// The URL takes the place of `/v1`, even if it names no version.
  bool strips_version = false;
};

struct UpstreamService : Upstream {
  /// The sandbox reaches the service as NAME.local.
  std::string name{};
  std::vector<Rule> rules{};
  /// Any bytes pass to the URL's host and port, and the service has no rules and no secret.
  bool is_tcp = false;
};

struct Rules {
  std::vector<Rule> allow{};
  std::vector<Provider> providers{};
  std::optional<Inference> inference{};
  std::vector<UpstreamService> services{};
  std::optional<wire::Confinement> filesystem{};
  /// A task's network mode sets this. It narrows all the above to the model and the hosts that these rules
  /// cover.
  std::optional<std::vector<Rule>> only_hosts{};

  [[nodiscard]] std::vector<const Upstream*> upstreams() const;
  [[nodiscard]] std::vector<std::shared_ptr<Secret>> secrets() const;
  [[nodiscard]] std::vector<std::string> known_secret_values() const;
};

// Each of these parses a value for a Rule, or throws UsageError.
std::string parse_host_pattern(std::string_view text);
std::string parse_path_pattern(std::string_view text);
std::string parse_method(std::string_view text);

/// Takes `http` or `tcp`, and gives Rule::is_tcp.
bool parse_protocol(std::string_view text);
/// Throws UsageError if a rule or service for TCP is not exact, or would bypass what `rules` say of its host.
void check_tcp_rules(const Rules& rules);

/// Gives the read-only rules for one package registry. Throws UsageError.
std::vector<Rule> registry_rules(std::string_view name);
/// Gives the registry whose rules would allow the request, if any.
std::optional<std::string> registry_for(const Request& request);

std::string describe(const Rule& rule);
/// Describes what the policy allows, with one line for each rule, provider or service.
std::vector<std::string> describe(const Rules& rules);

}  // namespace sandboxctl::policy
