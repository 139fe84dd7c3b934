#include "lifecycle/group/user_env.h"

#include "base/text.h"

namespace sandboxctl::lifecycle {
namespace {

// A profile may print, so the variables come after a mark.
constexpr std::string_view variables_mark = "sandboxctl-variables";
constexpr auto print_variables =
    R"(printf '\0%s\0' "$0"; for name in $(compgen -e); do printf '%s=%s\0' "$name" "${!name}"; done)";

Environment variables_of_shell(client::Client& client, const std::string& options,
                               const std::stop_token& stop) {
  const auto result = client.run({.kind = wire::CommandKind::exec,
                                  .argv = {"bash", options, print_variables, std::string{variables_mark}},
                                  .timeout = std::chrono::seconds{20},
                                  .sensitive = true},
                                 {.stop = stop});
  Environment env;
  bool is_past_mark = false;
  for (const auto entry : split(result.out, '\0')) {
    if (const auto equals = entry.find('='); is_past_mark && equals != std::string_view::npos)
      env.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    is_past_mark |= entry == variables_mark;
  }
  if (!is_past_mark) fail(ErrorCode::invalid_argument, "its shell ended early");
  for (const auto* own : {"_", "OLDPWD", "PS1", "PWD", "SHLVL"}) env.erase(own);
  return env;
}

// A login shell builds PATH anew, which would lose what the image and the features have put there.
std::string joined_path(const std::string& of_profile, const std::string& before) {
  const auto known = split(before, ':');
  std::string path;
  for (const auto folder : split(of_profile, ':')) {
    if (std::ranges::count(known, folder) == 0) path.append(folder).append(":");
  }
  return path + before;
}

}  // namespace

void adopt_user_env(client::Client& client, const std::string& options, const std::set<std::string>& fixed,
                    const EventHandler& emit, const std::stop_token& stop) try {
  if (options.empty()) return;
  auto plain = variables_of_shell(client, "-c", stop);
  auto settings = client.settings();
  for (const auto& [name, value] : variables_of_shell(client, options, stop)) {
    if (name == "PATH") {
      settings.env[name] = joined_path(value, plain[name]);
    } else if (value != plain[name] && !fixed.contains(name)) {
      settings.env[name] = value;
    }
  }
  wire::validate_environment(settings.env);
  client.close_session("default");
  client.set_settings(settings);
} catch (const UsageError& error) {
  emit(EventLevel::warning,
       "the variables of the agent's profile were not taken: " + printable(error.what()));
}

}  // namespace sandboxctl::lifecycle
