#include "workspace/start/late_scan.h"

#include <fcntl.h>
#include <sys/file.h>

#include <sandboxctl/error.h>
#include <sandboxctl/units.h>

#include "base/deadline.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/start/snapshot_git.h"

// The file has git's list of paths, each ended by NUL, and then an end mark. The scan holds its lock.
namespace sandboxctl::workspace {
namespace {

constexpr auto late_scan_file = "dirty-after-start-1";
constexpr std::string_view late_scan_end = "/end";
// That is about 25,000 files.
constexpr off_t largest_index_scanned_at_once = 2 * MiB;

}  // namespace

bool needs_late_scan(const StartRepository& repository) {
  const auto index = status_at(AT_FDCWD, repository.snapshot / "index");
  return index && index->st_size > largest_index_scanned_at_once;
}

void begin_late_scan(const StartRepository& repository, const std::filesystem::path& work_tree) {
  auto scan =
      snapshot_command(repository.snapshot,
                       {"-c", "core.preloadIndex=false", "--git-dir", repository.snapshot, "-C", work_tree,
                        "--work-tree", ".", "diff-files", "-z", "--name-only", "--ignore-submodules"});
  scan.argv.insert(scan.argv.begin(),
                   {"/bin/sh", "-c", R"(nice "$@" && printf %s "$0")", std::string{late_scan_end}});
  const auto output = open_file(repository.snapshot / late_scan_file, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  ::flock(output.get(), LOCK_EX);
  start_detached(std::move(scan), output.get()).get();
}

std::optional<std::set<std::string>> read_late_scan(const std::filesystem::path& snapshot) {
  const auto file = open_regular_at(open_file(snapshot, O_PATH).get(), late_scan_file);
  if (!file) return std::nullopt;
  poll_until(Deadline{std::chrono::minutes{1}}, [&] { return ::flock(file.get(), LOCK_SH | LOCK_NB) == 0; });
  const auto text = read_from_start(file.get());
  const auto paths = split(text, '\0');
  if (paths.back() != late_scan_end) return std::nullopt;
  return std::set<std::string>{paths.begin(), paths.end() - 1};
}

}  // namespace sandboxctl::workspace
