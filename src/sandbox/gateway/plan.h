#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gateway/rules.h"
#include "sandbox/state_folder.h"

namespace sandboxctl::sandbox {

inline constexpr auto bridge_token_variable = "SANDBOXCTL_BRIDGE_TOKEN";

/// All that a sandbox's gateway starts from, the first time and after a death. It holds no secret of the
/// user's, only where each is read.
struct GatewayPlan {
  Policy policy{};
  std::vector<std::string> providers{};
  std::optional<BridgeLink> bridge{};
  /// The mounts' origins at the first start, if a provider needed them.
  std::vector<std::string> remotes{};

  std::string name{}, container_id{}, token{};
  Route route = Route::tunnel;
  /// Of its placeholders.
  std::string seed{};
  /// In the state folder's `audit/NAME`.
  std::string audit_file{};

  [[nodiscard]] gateway::Rules rules() const;
};

/// A sandbox's files for its gateway.
class GatewayFolder {
 public:
  explicit GatewayFolder(const SandboxFolder& folder) : path_(folder.path()) {}

  [[nodiscard]] std::filesystem::path authority() const { return path_ / "authority.pem"; }
  [[nodiscard]] std::filesystem::path ledger() const { return path_ / "inference.count"; }

  [[nodiscard]] bool has_plan() const;
  void save(const GatewayPlan& plan) const;
  /// Throws if it is missing, or of an unknown format.
  [[nodiscard]] GatewayPlan load() const;

  /// Each lock is held while its descriptor is open. This one waits.
  [[nodiscard]] UniqueFd lock_launch() const;
  /// Throws if another gateway has it.
  [[nodiscard]] UniqueFd lock_service() const;
  /// As SandboxSummary::gateway.
  [[nodiscard]] std::string state() const;

 private:
  [[nodiscard]] std::filesystem::path lock_file() const { return path_ / "gateway.locks"; }

  std::filesystem::path path_;
};

}  // namespace sandboxctl::sandbox
