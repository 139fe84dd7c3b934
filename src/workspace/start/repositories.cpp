#include "workspace/start/repositories.h"

#include <fcntl.h>
#include <unistd.h>

#include <sandboxctl/error.h>

#include "base/atomic_file.h"
#include "base/folder.h"
#include "base/sha256.h"
#include "base/text.h"
#include "wire/config.h"
#include "workspace/start/content_file.h"
#include "workspace/start/file_copies.h"

// The file `repositories` is texts that are each ended by NUL: its format, and then five for each repository.
namespace sandboxctl::workspace {
namespace {

constexpr auto repositories_name = "repositories";
constexpr std::string_view repositories_format = "1";
constexpr std::size_t fields_of_repository = 5;

}  // namespace

std::vector<StartRepository> start_repositories(const Tracked& tracked) {
  const auto path = tracked.state / repositories_name;
  const auto text = read_whole_file(path).value_or("");
  const auto fields = split(text, '\0');
  if (fields.front().empty()) return {};
  if (fields.front() != repositories_format) {
    fail(ErrorCode::unsupported, path.string() + " is not of format " + std::string{repositories_format},
         "use the sandboxctl that started the sandbox, or a newer one");
  }
  std::vector<StartRepository> all;
  for (std::size_t at = 1; at + fields_of_repository < fields.size(); at += fields_of_repository) {
    all.push_back({.path = std::string{fields[at]},
                   .host_top = fields[at + 1],
                   .prefix = std::string{fields[at + 2]},
                   .snapshot = snapshots_folder(tracked.state) / fields[at + 3],
                   .host_head = std::string{fields[at + 4]}});
  }
  return all;
}

void save_start_repositories(const Tracked& tracked, const std::vector<StartRepository>& repositories) {
  auto text = std::string{repositories_format} + '\0';
  for (const auto& one : repositories) {
    for (const auto& field :
         {one.path, one.host_top.native(), one.prefix, one.snapshot.filename().native(), one.host_head}) {
      text.append(field).push_back('\0');
    }
  }
  replace_file(tracked.state / repositories_name, text);
}

void share_start(const Tracked& parent, const Tracked& fork) {
  if (parent.mount.mode == MountMode::rw) return;
  // The layer of such a parent holds only its changes to the user's own git folder, which the fork needs too.
  if (parent.is_overlay() && has_user_xattrs(parent.state)) ::unlink((fork.state / "hidden/.git").c_str());
  const auto from = open_file(parent.state, O_RDONLY | O_DIRECTORY);
  for (const std::string name : {repositories_name, content_file_name}) {
    link_or_copy(from.get(), name, fork.state / name);
  }
  const auto snapshots = open_folder_at(from.get(), snapshots_folder({}));
  if (snapshots) link_tree(snapshots.get(), snapshots_folder(fork.state));
}

std::filesystem::path snapshots_folder(const std::filesystem::path& state) { return state / "git"; }

// An image that was made from a sandbox has objects there. A new mount covers them only if it also covers the
// git folders that need them.
std::string borrowed_objects_path(const Mount& mount) {
  return std::string{wire::install_folder} + "/git-" + sha256_hex(mount.guest).substr(0, 12);
}

}  // namespace sandboxctl::workspace
