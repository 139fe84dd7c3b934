#pragma once

#include <functional>
#include <stop_token>
#include <string>

namespace sandboxctl {

/// One line of the audit log of a sandbox under a policy. Its text comes from the sandbox.
struct AuditEntry {
  /// UTC, as `2030-01-02T03:04:05.678Z`.
  std::string time{};
  /// `start` or `stop` of the gateway, `command`, `allowed`, `denied`, or `failed` for a request that got
  /// no proper reply.
  std::string event{};
  /// The command, or the request's method and URL.
  std::string subject{};
  /// As in Decision.
  std::string rule{};
  std::string reason{};
};

struct AuditOptions {
  bool denied_only = false;
  /// Waits for more, until the sandbox has ended.
  bool follow = false;
  std::stop_token stop{};
};

using AuditHandler = std::function<void(const AuditEntry&)>;

}  // namespace sandboxctl
