#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <sandboxctl/files.h>

#include "base/fd.h"
#include "eval/limits.h"
#include "tree/entry.h"

// The files of tasks and candidates, as data.
namespace sandboxctl::eval {

struct HostFile {
  /// Its mode is 0644 or 0755, so that no umask of the host's can hide it from a task's user.
  tree::Entry entry{};
  std::filesystem::path source{};
};

/// In the order of a tree stream.
using HostFiles = std::vector<HostFile>;

struct FileChoice {
  /// If this is given, a link stands for what it leads to, which must lie within it.
  std::filesystem::path boundary{};
  std::function<bool(const HostFile&)> keep{};
  std::size_t most = limits::files;
};

/// Leaves out devices, pipes and sockets. Throws UsageError.
HostFiles list_files(const std::filesystem::path& top, const FileChoice& choice = {});
/// A folder of a task, less what its .harborignore names. Its scripts can be run.
HostFiles list_task_files(const std::filesystem::path& folder, const std::filesystem::path& task);
/// Leaves out `.git`, `.venv`, `.env`, `__pycache__`, and the folders in `others`.
HostFiles list_project_files(const std::filesystem::path& folder,
                             const std::vector<std::filesystem::path>& others = {});

/// Gives `path` with its links resolved. Throws UsageError if that is not within `task`, which has none.
std::filesystem::path within_task(const std::filesystem::path& path, const std::filesystem::path& task);
/// Reads a text file of a task.
std::string read_task_file(const std::filesystem::path& file, const std::filesystem::path& task);

/// Throws if the file is no longer of its listed size.
void read_content(const HostFile& file, const Sink& sink);
/// As CatalogTask::digest.
std::string digest_of(const HostFiles& files);

/// Files as they were when it was made, as a tree stream. Any number of threads may read one at once.
class Bundle {
 public:
  Bundle(const HostFiles& files, const std::filesystem::path& spool_folder);

  [[nodiscard]] Source stream() const;

 private:
  UniqueFd spool_;
};

}  // namespace sandboxctl::eval
