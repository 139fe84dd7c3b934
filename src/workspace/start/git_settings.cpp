#include "workspace/start/git_settings.h"

#include <algorithm>

#include <sandboxctl/error.h>

#include "base/subprocess.h"
#include "base/text.h"
#include "workspace/repository.h"

namespace sandboxctl::workspace {
namespace {

std::string list_git_settings(const std::filesystem::path& folder, const std::vector<std::string>& options) {
  Subprocess command{.argv = {"git"}, .env = git_environment(), .cwd = folder};
  command.argv.insert(command.argv.end(), options.begin(), options.end());
  command.argv.insert(command.argv.end(), {"config", "--list", "--show-scope", "--show-origin", "-z"});
  // An include could name a FIFO.
  command.timeout = std::chrono::seconds{30};
  auto end = run_subprocess(std::move(command));
  if (end.status == 0) return std::move(end.out);
  if (end.status == 127 || end.status == 129)
    fail(ErrorCode::unsupported, "the host has no git of version 2.26 or later", "install git");
  fail(ErrorCode::io_error, "git cannot read its config: " + printable(trim(end.err)),
       "check it with 'git config --list'");
}

}  // namespace

GitSettings::GitSettings(const std::filesystem::path& folder, const std::vector<std::string>& options) {
  const auto listed = list_git_settings(folder, options);
  const auto fields = split(listed, '\0');
  for (std::size_t at = 0; at + 2 < fields.size(); at += 3) {
    const auto origin = fields[at + 1];
    const auto setting = fields[at + 2];
    const auto newline = setting.find('\n');
    all_.push_back(
        {.key = std::string{setting.substr(0, newline)},
         .value = newline == std::string_view::npos ? "true" : std::string{setting.substr(newline + 1)},
         .is_local = fields[at] == "local" || fields[at] == "worktree",
         .file = folder / origin.substr(origin.find(':') + 1)});
  }
}

GitSettings GitSettings::of_git_folder(const std::filesystem::path& git_folder) {
  return {"/", {"--git-dir", git_folder}};
}

GitSettings GitSettings::in_folder(const std::filesystem::path& folder) { return {folder, {}}; }

const GitSettings::Setting* GitSettings::find(std::string_view key) const {
  const auto found = std::find_if(all_.rbegin(), all_.rend(), [&](auto& one) { return one.key == key; });
  return found == all_.rend() ? nullptr : &*found;
}

std::string GitSettings::value(std::string_view key) const {
  const auto* found = find(key);
  return found != nullptr ? found->value : "";
}

}  // namespace sandboxctl::workspace
