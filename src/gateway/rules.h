#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gateway/request.h"
#include "gateway/secret.h"
#include "wire/guard.h"

// A policy, once it is read.
namespace sandboxctl::gateway {

inline constexpr auto inference_host = "inference.local";

struct Rule {
  /// For the audit log, such as `allow[2]`.
  std::string name{};
  /// A name, `*.` and a name for all below it, or `*`. A service's rules have neither this nor ports.
  std::string host{};
  std::vector<std::uint16_t> ports{443, 80};
  std::vector<std::string> methods{"GET", "HEAD"};
  /// `*` stays within one segment, and `**` is any number of them.
  std::vector<std::string> paths{"/**"};
  /// Servers differ on whether `%2F` ends a segment.
  bool allows_encoded_slashes = false;
  /// No policy file can ask for this.
  bool has_every_port = false;

  [[nodiscard]] bool covers(const Site& site) const;
  /// Goes by the method and the path alone.
  [[nodiscard]] bool allows(const Request& request) const;
};

/// A secret, and the one way in which it may be sent.
struct Credential {
  /// Null where none is needed.
  std::shared_ptr<Secret> secret{};
  /// Its placeholder is made from this.
  std::string label{};
  /// In lower case.
  std::vector<std::string> headers{"authorization"};
  /// Those that hold the placeholder. With none, the gateway adds the secret by itself.
  std::vector<std::string> variables{};
};

/// A server that the user named, and which may therefore have a private address.
struct Upstream {
  Url url{};
  /// Trusted for it in place of the system's authorities.
  std::filesystem::path ca_file{};
  Credential credential{};
};

enum class Brand { github, gitlab };

struct Provider : Upstream {
  /// The profile.
  std::string name{};
  Brand brand = Brand::github;
  bool publishes = false;
  Url api_url{};
  /// `owner/name`, in lower case.
  std::vector<std::string> repositories{};
  std::string branch_prefix = "agent/";
};

struct Inference : Upstream {
  /// Empty leaves the choice to the agent.
  std::string model{};
  std::optional<std::uint64_t> most_requests{};
};

struct Service : Upstream {
  /// Seen inside as NAME.local.
  std::string name{};
  std::vector<Rule> rules{};
};

struct Rules {
  std::vector<Rule> allow{};
  std::vector<Provider> providers{};
  std::optional<Inference> inference{};
  std::vector<Service> services{};
  std::optional<wire::Confinement> filesystem{};
  /// A task's network mode: of all the above, only the model and the hosts that these cover are left.
  std::optional<std::vector<Rule>> only_hosts{};

  [[nodiscard]] std::vector<const Upstream*> upstreams() const;
  [[nodiscard]] std::vector<std::shared_ptr<Secret>> secrets() const;
  [[nodiscard]] std::vector<std::string> known_secret_values() const;
};

// Each gives what a Rule holds, or throws UsageError.
std::string parse_host_pattern(std::string_view text);
std::string parse_path_pattern(std::string_view text);
std::string parse_method(std::string_view text);

/// The read-only rules for one package registry. Throws UsageError.
std::vector<Rule> registry_rules(std::string_view name);
/// The registry whose rules would allow the request, if any.
std::optional<std::string> registry_for(const Request& request);

/// What it allows, one line for each rule, provider or service.
std::vector<std::string> describe(const Rules& rules);

}  // namespace sandboxctl::gateway
