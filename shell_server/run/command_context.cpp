#include "run/command_context.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "system/housekeeping.h"
#include "system/landlock.h"
#include "system/path_walk.h"

namespace sandboxctl::server {
namespace {

constexpr auto standard_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// So that nothing waits for a person. An editor that succeeds lets `git merge` keep its default message.
Environment unattended() {
  return {{"TERM", "dumb"},
          {"PAGER", "cat"},
          {"GIT_PAGER", "cat"},
          {"MANPAGER", "cat"},
          {"EDITOR", "true"},
          {"VISUAL", "true"},
          {"GIT_EDITOR", "true"},
          {"GIT_TERMINAL_PROMPT", "0"},
          {"VIMINIT", "autocmd VimEnter * cquit"},  // or vi would wait to read keys from stderr
          {"DEBIAN_FRONTEND", "noninteractive"}};
}

bool can_reach(const Account& account, const std::filesystem::path& folder) {
  std::filesystem::path so_far;
  for (const auto& part : folder) {
    so_far /= part;
    struct stat status{};
    if (::stat(so_far.c_str(), &status) < 0 || !account.can_enter(status)) return false;
  }
  return !folder.empty();
}

}  // namespace

CommandContext::CommandContext(wire::Config config, Environment image_env)
    : config_(std::move(config)),
      image_env_(std::move(image_env)),
      has_added_shell_(::access(wire::shell_folder, F_OK) == 0),
      agent_(find_account(config_.agent_is_root ? "0" : "agent")) {
  agent_.may_sudo = config_.agent_may_sudo;
  for (const auto& folder : config_.folders) provide_folder(folder, agent_);
  for (const auto& top : config_.overlays) std::ignore = ::lchown(top.c_str(), agent_.uid, agent_.gid);
  agent_.may_set_id_modes = !config_.forbid_setid_modes;
  configure({});
}

void CommandContext::configure(wire::Settings settings) {
  settings_ = std::move(settings);
  const auto first =
      std::ranges::find_if(config_.workdirs, [&](auto& path) { return can_reach(agent_, path); });
  workdir_ = first != config_.workdirs.end() ? *first : agent_.home;
}

wire::Enforcement CommandContext::guard(const wire::Guard& guard) {
  auto ruleset = guard.confinement ? make_ruleset(*guard.confinement, agent_) : Ruleset{};
  agent_.ruleset = std::move(ruleset.fd);
  guard_env_ = guard.env;
  return ruleset.enforcement;
}

Account CommandContext::account(const std::string& user) const {
  auto account = user.empty() ? agent_ : find_account(user);
  account.may_set_id_modes = account.uid != agent_.uid || agent_.may_set_id_modes;
  account.may_sudo = account.uid == agent_.uid && agent_.may_sudo;
  // Where the agent is root, naming root is how the host asks for its own rights.
  if (account.uid == agent_.uid && account.uid != 0) account.ruleset = agent_.ruleset;
  return account;
}

bool CommandContext::must_beware_of_agent(const Account& account) const {
  return account.uid != agent_.uid && agent_.uid != 0;
}

std::string CommandContext::absolute(const std::string& path) const {
  return path.empty() ? workdir_ : (std::filesystem::path{workdir_} / path).string();
}

// Not through PATH, where the agent could put something that breaks every session.
std::string CommandContext::bash() {
  for (const auto* path : {"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"}) {
    if (::access(path, X_OK) == 0) return path;
  }
  fail(ErrorCode::unsupported, "bash has been removed from the sandbox", "use exec, or start another");
}

std::string CommandContext::search_path(const Account& account, const std::string& path) const {
  if (account.uid == agent_.uid) return agent_.home + "/.local/bin:" + path;
  if (!must_beware_of_agent(account)) return path;
  std::vector<std::string> safe;
  for (const auto folder : split(path, ':')) {
    if (is_out_of_reach(std::string{folder}, agent_)) safe.emplace_back(folder);
  }
  // An empty PATH would mean the working folder.
  return safe.empty() ? "/nonexistent" : join(safe, ":");
}

Environment CommandContext::environment(const Account& account,
                                        const std::optional<std::string>& terminal_type) const {
  // Each merge adds only what is not set yet.
  auto env = guard_env_.value_or(Environment{});
  env.merge(Environment{settings_.env});
  if (account.uid != agent_.uid) env.erase("HOME");
  env.merge(Environment{{"HOME", account.home}, {"USER", account.name}, {"LOGNAME", account.name}});
  env.merge(terminal_type ? Environment{{"TERM", *terminal_type}} : unattended());
  env.merge(Environment{image_env_});
  env.try_emplace("PATH", standard_path);
  if (has_added_shell_) env["PATH"] += std::string{":"} + wire::shell_folder;
  env["PATH"] = search_path(account, env["PATH"]);
  env["SANDBOXCTL"] = "1";
  return env;
}

}  // namespace sandboxctl::server
