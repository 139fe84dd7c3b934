#pragma once

#include <mutex>

#include "eval/task/task.h"
#include "gateway/io/tls.h"
#include "gateway/rules.h"

namespace sandboxctl::eval {

/// The operator's policy, or the lack of one, as the trials of a job meet it. Safe to use from several
/// threads.
class Border {
 public:
  /// Throws UsageError. It reads no secret.
  explicit Border(const std::optional<Policy>& policy);

  [[nodiscard]] bool has_policy() const { return has_policy_; }
  /// Throws if a secret cannot be read.
  void read_secrets() const;
  /// Throws if a variable or a mount of that sandbox holds one.
  void refuse_exposure(const Spec& spec) const;
  /// What `${NAME}` can read: the operator's list, and the placeholders. Throws if that list holds a secret.
  [[nodiscard]] Environment variables_for_tasks(const Environment& listed) const;

  [[nodiscard]] gateway::Rules rules_for(const Reach& reach) const;
  /// `neighbours` are the names that lead to loopback.
  wire::Guard guard(const Words& neighbours);
  gateway::Authority& authority();

  const std::string seed;

 private:
  bool has_policy_;
  gateway::Rules rules_;
  std::once_flag has_authority_;
  std::string certificate_;
  std::unique_ptr<gateway::Authority> authority_;
};

}  // namespace sandboxctl::eval
