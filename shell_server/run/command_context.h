#pragma once

#include <optional>
#include <string>
#include <vector>

#include "system/accounts.h"
#include "wire/config.h"
#include "wire/guest_policy.h"
#include "wire/settings.h"

namespace sandboxctl::server {

/// Decides the user, folder and environment of commands. It can be constructed once prepare.sh has run.
class CommandContext {
 public:
  CommandContext(wire::Config config, Environment image_env);

  /// Also picks the working folder anew, since the host may have uploaded it meanwhile.
  void configure(wire::Settings settings);
  [[nodiscard]] const wire::Settings& settings() const { return settings_; }
  wire::Enforcement apply_policy(const wire::GuestPolicy& guest_policy);
  [[nodiscard]] bool has_policy() const { return policy_env_.has_value(); }

  /// Gives the folders on the image's PATH that the agent cannot enter, and the working folder if the agent
  /// cannot write there.
  [[nodiscard]] std::vector<std::string> closed_folders() const;
  [[nodiscard]] const Account& agent() const { return agent_; }
  /// Shells run as this account, which is usually the agent.
  [[nodiscard]] const Account& default_account() const {
    return default_account_ ? *default_account_ : agent_;
  }
  /// An empty `user` means the default account.
  [[nodiscard]] Account account(const std::string& user) const;
  /// Tells whether `account` has rights that the agent could gain by planting a link or a program.
  [[nodiscard]] bool must_beware_of_agent(const Account& account) const;
  [[nodiscard]] const std::string& workdir() const { return workdir_; }
  /// Resolves a relative path against the working folder, and `~` to the account's home.
  [[nodiscard]] std::string absolute(const std::string& path, const Account& account) const;
  [[nodiscard]] const std::vector<std::string>& init_lines() const { return settings_.init; }
  /// Gives the path of bash, and throws if the image has none.
  [[nodiscard]] static std::string bash();

  /// `terminal_type` is missing when there is no terminal.
  [[nodiscard]] Environment environment(const Account& account,
                                        const std::optional<std::string>& terminal_type) const;

 private:
  [[nodiscard]] std::string search_path(const Account& account, const std::string& path) const;

  wire::Config config_;
  wire::Settings settings_;
  std::optional<Environment> policy_env_;
  Environment image_env_;
  bool has_added_shell_;
  Account agent_;
  std::optional<Account> default_account_;
  std::string workdir_;
};

}  // namespace sandboxctl::server
