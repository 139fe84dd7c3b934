#pragma once

#include <mutex>

#include "eval/task/task.h"
#include "policy/rules.h"
#include "tls/tls.h"

namespace sandboxctl::eval {

/// Applies the operator's policy, if there is one, to the trials of a job. It is safe to use from several
/// threads.
class TrialPolicy {
 public:
  /// Throws UsageError. It reads no secret.
  explicit TrialPolicy(const std::optional<Policy>& policy);

  /// Gives a policy with no secret, for installing packages. It has the `allow` rules of `policy`, and with
  /// `has_registries` the package registries.
  static std::unique_ptr<TrialPolicy> for_installs(const std::optional<Policy>& policy, bool has_registries);

  [[nodiscard]] bool has_policy() const { return has_policy_; }
  [[nodiscard]] const std::optional<policy::Inference>& model() const { return rules_.inference; }
  /// Throws if a secret cannot be read.
  void read_secrets() const;
  /// Throws if a variable or a mount of the spec holds a secret.
  void refuse_exposure(const Spec& spec) const;
  /// Gives the variables that `${NAME}` can read, which are `listed` and the placeholders. Throws if `listed`
  /// holds a secret.
  [[nodiscard]] Environment variables_for_tasks(const Environment& listed) const;

  [[nodiscard]] policy::Rules rules_for(const NetworkMode& network_mode) const;
  /// Gives the variables that lead an agent to the model, with placeholders for its key.
  [[nodiscard]] Environment variables_for_model(const policy::Inference& model) const;
  wire::GuestPolicy guest_policy();
  tls::CertificateAuthority& authority();

  const std::string seed;

 private:
  bool has_policy_;
  policy::Rules rules_;
  std::once_flag has_authority_;
  std::string certificate_;
  std::unique_ptr<tls::CertificateAuthority> authority_;
};

}  // namespace sandboxctl::eval
