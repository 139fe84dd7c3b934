#include "workspace/start/git_defaults.h"

#include <algorithm>

#include <sandboxctl/error.h>

#include "client/files.h"
#include "wire/config.h"
#include "workspace/start/guest_config.h"

namespace sandboxctl::workspace {
namespace {

std::string read_default_config(const std::filesystem::path& host) {
  try {
    std::error_code ignored;
    return default_config(GitSettings::in_folder(is_directory(host, ignored) ? host : host.parent_path()));
  } catch (const Error&) {
    return {};  // where a repository is mounted, its own warning gives the cause
  }
}

}  // namespace

GitDefaults::GitDefaults(const std::vector<Mount>& mounts) {
  const auto first = std::ranges::find_if(mounts, [](auto& mount) { return mount.mode != MountMode::ro; });
  if (first != mounts.end()) config_ = std::async(std::launch::async, read_default_config, first->host);
}

// The system's git config includes this file.
void GitDefaults::give(client::Client& client) {
  const auto config = config_.valid() ? config_.get() : "";
  if (config.empty()) return;
  client::write_file(client, std::string{wire::install_folder} + "/gitconfig", client::source_of(config),
                     {.user = "0", .mode = 0644});
}

}  // namespace sandboxctl::workspace
