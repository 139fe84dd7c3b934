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
#include "system/terminal_support.h"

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

// It leaves a TERM that the caller has set for the whole sandbox.
void suit_terminal(Environment& env, const std::string& type) {
  if (env["TERM"] == type) env["TERM"] = known_terminal_type(type, env);
  if (env.contains("LANG") || env.contains("LC_ALL") || env.contains("LC_CTYPE")) return;
  if (auto locale = utf8_locale(); !locale.empty()) env["LANG"] = std::move(locale);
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
  agent_.dropped_capabilities = config_.dropped_capabilities;
  for (const auto& folder : config_.folders) provide_folder(folder, agent_);
  for (const auto& top : config_.overlays) std::ignore = ::lchown(top.c_str(), agent_.uid, agent_.gid);
  agent_.may_set_id_modes = !config_.forbid_setid_modes;
  if (!config_.default_user.empty()) default_account_ = account(config_.default_user);
  configure({});
}

void CommandContext::configure(wire::Settings settings) {
  settings_ = std::move(settings);
  const auto first =
      std::ranges::find_if(config_.workdirs, [&](auto& path) { return can_reach(agent_, path); });
  workdir_ = first != config_.workdirs.end() ? *first : agent_.home;
}

std::vector<std::string> CommandContext::closed_folders() const {
  std::vector<std::string> closed;
  if (agent_.uid == 0) return closed;
  const auto path = image_env_.contains("PATH") ? image_env_.at("PATH") : "";
  for (const std::filesystem::path folder : split(path, ':')) {
    std::error_code missing;
    // Reading a folder comes last, since that takes milliseconds on some storage drivers.
    if (folder.is_absolute() && !can_reach(agent_, folder) && !is_empty(folder, missing) && !missing)
      closed.push_back(folder);
  }
  if (workdir_ != "/" && is_out_of_reach(workdir_, agent_)) closed.push_back(workdir_);
  return closed;
}

wire::Enforcement CommandContext::apply_policy(const wire::GuestPolicy& guest_policy) {
  auto ruleset = guest_policy.confinement ? make_ruleset(*guest_policy.confinement, agent_) : Ruleset{};
  agent_.ruleset = std::move(ruleset.fd);
  auto& env = policy_env_.emplace(guest_policy.env);
  for (const auto* name : {"no_proxy", "NO_PROXY"}) {
    if (env.contains(name)) env[name] += "," + own_host_name();
  }
  return ruleset.enforcement;
}

Account CommandContext::account(const std::string& user) const {
  auto account = user.empty() ? default_account() : find_account(user);
  account.may_set_id_modes = account.uid != agent_.uid || agent_.may_set_id_modes;
  account.dropped_capabilities = config_.dropped_capabilities;
  // Where the agent is root, other users keep what their image gives them, as under `docker exec`.
  account.may_sudo = config_.agent_is_root || (account.uid == agent_.uid && agent_.may_sudo);
  // Where the agent is root, naming root is how the host asks for its own rights.
  if (account.uid == agent_.uid && account.uid != 0) account.ruleset = agent_.ruleset;
  return account;
}

bool CommandContext::must_beware_of_agent(const Account& account) const {
  return account.uid != agent_.uid && agent_.uid != 0;
}

std::string CommandContext::absolute(const std::string& path, const Account& account) const {
  if (path == "~" || path.starts_with("~/")) return account.home + path.substr(1);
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
  if (account.uid == agent_.uid) return config_.plain_env ? path : agent_.home + "/.local/bin:" + path;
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
  auto env = policy_env_.value_or(Environment{});
  env.merge(Environment{settings_.env});
  if (account.uid != agent_.uid) env.erase("HOME");
  if (terminal_type) env.emplace("TERM", *terminal_type);
  if (!config_.plain_env) {
    env["SANDBOXCTL"] = "1";
    env.merge(Environment{{"HOME", account.home}, {"USER", account.name}, {"LOGNAME", account.name}});
    if (!terminal_type) env.merge(unattended());
  }
  env.merge(Environment{image_env_});
  // The engine gives the server root's HOME if the image sets none.
  if (config_.plain_env && (!env.contains("HOME") || env["HOME"] == "/root")) env["HOME"] = account.home;
  if (terminal_type) suit_terminal(env, *terminal_type);
  env.try_emplace("PATH", standard_path);
  if (has_added_shell_) env["PATH"] += std::string{":"} + wire::shell_folder;
  env["PATH"] = search_path(account, env["PATH"]);
  return env;
}

}  // namespace sandboxctl::server
