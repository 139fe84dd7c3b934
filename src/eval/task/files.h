#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <sandboxctl/files.h>

#include "base/fd.h"
#include "eval/limits.h"
#include "tree/entry.h"

// These functions list, read and hash the files of tasks and candidates.
namespace sandboxctl::eval {

struct HostFile {
  /// The mode is 0644 or 0755, so that the host's umask cannot hide the file from a task's user.
  tree::Entry entry{};
  std::filesystem::path source{};
};

/// The files are in the order of a tree stream.
using HostFiles = std::vector<HostFile>;

struct FileChoice {
  /// If this folder is given, symlinks are followed, and their targets must lie within it.
  std::filesystem::path boundary{};
  std::function<bool(const HostFile&)> keep{};
  std::size_t maximum = limits::files;
};

/// Leaves out devices, pipes and sockets. Throws UsageError.
HostFiles list_files(const std::filesystem::path& top, const FileChoice& choice = {});
/// Lists a folder of a task, except what its .harborignore names. Marks test.sh and solve.sh as executable.
HostFiles list_task_files(const std::filesystem::path& folder, const std::filesystem::path& task);
/// Leaves out `.git`, `.venv`, `.env`, `__pycache__`, and the folders in `others`.
HostFiles list_project_files(const std::filesystem::path& folder,
                             const std::vector<std::filesystem::path>& others = {});

/// Also leaves out `.env.*`, and any task, job or report, since those tell what the tests are.
HostFiles list_candidate_files(const std::filesystem::path& folder,
                               const std::vector<std::filesystem::path>& others);

/// These two tell a job's folder and a report from a candidate's own files.
inline constexpr auto job_plan_name = "sandboxctl.json";
inline constexpr std::string_view report_start = "<!doctype html><!-- A report of sandboxctl. -->";

/// Reads a text file of a task.
std::string read_task_file(const std::filesystem::path& file, const std::filesystem::path& task);

/// Throws if the file has shrunk since it was listed.
void read_content(const HostFile& file, const Sink& sink);
/// Gives a digest of the files' paths, kinds and contents, in the form of CatalogTask::digest.
std::string digest_of(const HostFiles& files);

/// A bundle is a fixed copy of some files, as a tree stream. Any number of threads may read it at once.
class Bundle {
 public:
  Bundle(const HostFiles& files, const std::filesystem::path& spool_folder);

  [[nodiscard]] Source stream() const;

 private:
  UniqueFd spool_;
};

/// Gives `path` with its links resolved. Throws UsageError if that is outside `task`, which must be a
/// canonical path.
std::filesystem::path within_task(const std::filesystem::path& path, const std::filesystem::path& task);

}  // namespace sandboxctl::eval
