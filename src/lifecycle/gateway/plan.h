#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/rules.h"
#include "state/folders.h"

namespace sandboxctl::lifecycle {

inline constexpr auto bridge_token_variable = "SANDBOXCTL_BRIDGE_TOKEN";

/// The plan holds all that a sandbox's gateway needs to start or restart. It says where to read the user's
/// secrets, but holds none of them.
struct GatewayPlan {
  Policy policy{};
  std::vector<std::string> providers{};
  std::optional<BridgeLink> bridge{};
  /// These are the git origins of the mounts at the first start, if a provider needed them.
  std::vector<std::string> remotes{};

  std::string name{}, container_id{}, token{};
  Route route = Route::tunnel;
  /// The sandbox's placeholders are derived from this seed.
  std::string seed{};
  /// This names a file in the state folder's `audit/NAME`.
  std::string audit_file{};
  std::optional<Policy> model_policy{};
  std::vector<policy::RuleChange> changes{};

  [[nodiscard]] policy::Rules rules() const;
};

/// Gives access to the gateway's files in a sandbox's folder.
class GatewayFolder {
 public:
  explicit GatewayFolder(const state::SandboxFolder& folder) : path_(folder.path()) {}

  [[nodiscard]] std::filesystem::path authority() const { return path_ / "authority.pem"; }
  [[nodiscard]] std::filesystem::path request_count() const { return path_ / "inference.count"; }
  [[nodiscard]] std::filesystem::path log() const { return path_ / "gateway.log"; }
  /// A connection here makes the gateway read the plan's changes again. It sends a byte once they hold.
  [[nodiscard]] std::filesystem::path control_socket() const { return path_ / "gateway.socket"; }
  /// Gives the log of the gateway's process, after the part that was rotated out. It is empty if there is
  /// none.
  [[nodiscard]] std::string read_log() const;

  [[nodiscard]] bool has_plan() const;
  void save(const GatewayPlan& plan) const;
  /// Throws if the plan is missing, or of an unknown format.
  [[nodiscard]] GatewayPlan load() const;

  /// Waits for the lock that serialises launches of the gateway. Each lock is held while its descriptor is
  /// open.
  [[nodiscard]] UniqueFd lock_launch() const;
  /// Takes the lock that a running gateway holds. Throws if another gateway has it.
  [[nodiscard]] UniqueFd lock_service() const;
  /// Gives `running` or `stopped`, or an empty string if the sandbox has no gateway.
  [[nodiscard]] std::string state() const;

 private:
  [[nodiscard]] std::filesystem::path lock_file() const { return path_ / "gateway.locks"; }

  std::filesystem::path path_;
};

}  // namespace sandboxctl::lifecycle
