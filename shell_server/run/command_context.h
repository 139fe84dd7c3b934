#pragma once

#include <optional>
#include <string>
#include <vector>

#include "system/accounts.h"
#include "wire/config.h"
#include "wire/guard.h"
#include "wire/settings.h"

namespace sandboxctl::server {

/// Who commands run as, where, and with which variables. It can be made once prepare.sh has run.
class CommandContext {
 public:
  CommandContext(wire::Config config, Environment image_env);

  /// Also picks the working folder anew, since the host may have uploaded it meanwhile.
  void configure(wire::Settings settings);
  [[nodiscard]] const wire::Settings& settings() const { return settings_; }
  wire::Enforcement guard(const wire::Guard& guard);
  [[nodiscard]] bool is_guarded() const { return guard_env_.has_value(); }

  [[nodiscard]] const Account& agent() const { return agent_; }
  /// Empty is the agent.
  [[nodiscard]] Account account(const std::string& user) const;
  /// Whether it has rights that the agent could borrow by planting a link or a program.
  [[nodiscard]] bool must_beware_of_agent(const Account& account) const;
  [[nodiscard]] const std::string& workdir() const { return workdir_; }
  [[nodiscard]] std::string absolute(const std::string& path) const;
  [[nodiscard]] const std::vector<std::string>& init_lines() const { return settings_.init; }
  /// Throws if the image has none.
  [[nodiscard]] static std::string bash();

  /// `terminal_type` is missing when there is no terminal.
  [[nodiscard]] Environment environment(const Account& account,
                                        const std::optional<std::string>& terminal_type) const;

 private:
  [[nodiscard]] std::string search_path(const Account& account, const std::string& path) const;

  wire::Config config_;
  wire::Settings settings_;
  std::optional<Environment> guard_env_;
  Environment image_env_;
  bool has_added_shell_;
  Account agent_;
  std::string workdir_;
};

}  // namespace sandboxctl::server
