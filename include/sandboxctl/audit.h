#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

namespace sandboxctl {

/// One line of the audit log of a sandbox under a policy. Its text comes from the sandbox.
struct AuditEntry {
  /// UTC, as `2030-01-02T03:04:05.678Z`.
  std::string time{};
  /// `start` or `stop` of the gateway, `command`, `allowed`, `denied`, `answered` by the gateway itself,
  /// `failed` for a request that got no proper reply, `usage` for the tokens of a model's reply, or `rule`
  /// for a call of Manager::allow or deny.
  std::string event{};
  /// The command, the request's method and URL, the model, or the change.
  std::string subject{};
  /// As in Decision.
  std::string rule{};
  std::string reason{};
  /// For a denial that `sandboxctl allow` can lift, this is that command.
  std::string command{};
  /// These are for `usage`. The input includes what the model's server had cached.
  std::uint64_t input_tokens = 0, output_tokens = 0;
};

struct AuditOptions {
  bool denied_only = false;
  /// Waits for more, until the sandbox has ended.
  bool follow = false;
  std::stop_token stop{};
};

using AuditHandler = std::function<void(const AuditEntry&)>;

}  // namespace sandboxctl
