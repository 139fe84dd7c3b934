#include "workspace/hidden_files.h"

#include "workspace/git_config.h"
#include "workspace/repository.h"
#include "workspace/secret_files.h"

namespace sandboxctl::workspace {

HiddenFiles::HiddenFiles(const std::filesystem::path& folder, std::vector<std::string> shown_secrets)
    : host_(folder),
      tracked_{.mount = {folder},
               .state = {},
               .guest_tree = {},
               .covered = {},
               .guarded = {},
               .shown_secrets = std::move(shown_secrets)} {
  if (const auto repository = Repository::holding(folder); repository && repository->top() == folder)
    indexes_ = read_indexes({{.path = {},
                              .host_top = folder,
                              .prefix = {},
                              .snapshot = repository->git_folder(),
                              .host_head = {}}});
}

bool HiddenFiles::hides(const std::filesystem::path& path) {
  const auto inner = path.lexically_relative(host_.root()).string();
  if (inner == ".") return false;
  if (is_git_path(inner)) {
    const auto name = last_name(inner);
    const bool is_config = (name == "config" || name == "config.worktree") && is_regular_file(path);
    const auto config = is_config ? read_whole_file(path).value_or("") : "";
    return has_secret_name(name) || without_credentials(config) != config;
  }
  const auto status = host_.status(inner);
  if (!status) return false;
  if (S_ISDIR(status->st_mode)) return filter_.hides_folder(inner);
  return filter_.hides_file(host_.folder(parent_path(inner)).get(), inner);
}

}  // namespace sandboxctl::workspace
