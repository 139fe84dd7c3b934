#include "eval/task/dataset.h"

#include <fnmatch.h>

#include <algorithm>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "eval/task/files.h"
#include "eval/task/task_file.h"

namespace sandboxctl::eval {

std::vector<CatalogTask> find_tasks(const fs::path& folder) {
  std::error_code missing;
  const auto top = fs::canonical(folder, missing);
  std::vector<CatalogTask> tasks;
  const auto take = [&](const fs::path& path) {
    if (is_regular_file(path / "task.toml", missing))
      tasks.push_back({.name = name_of_task(path), .folder = canonical(path)});
  };
  if (!top.empty()) take(top);
  if (!tasks.empty()) return tasks;
  for (const auto& entry : fs::directory_iterator{top, missing}) take(entry.path());
  if (tasks.empty()) {
    fail(ErrorCode::invalid_argument, "there is no task in " + in_quotes(printable(folder.string())),
         "name a folder that holds a task.toml, or a folder of such folders");
  }
  std::ranges::sort(tasks, {}, &CatalogTask::name);
  require_distinct(tasks);
  return tasks;
}

// Running a task's tests on the host leaves caches, which must not unpin it.
std::string digest_of_task(const fs::path& folder, const fs::path& jobs) {
  const auto keep = [&](const HostFile& file) {
    return file.source != jobs && file.source.filename() != ".git" && file.source.filename() != "__pycache__";
  };
  return digest_of(list_files(folder, {.keep = keep}));
}

bool matches_any(const Words& patterns, const std::string& text) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0; });
}

void choose_tasks(std::vector<CatalogTask>& tasks, const EvalOptions& options) {
  // `org/name` also answers to its last part.
  const auto fits = [](const Words& patterns, const CatalogTask& task) {
    return matches_any(patterns, task.name) ||
           matches_any(patterns, task.name.substr(task.name.rfind('/') + 1));
  };
  for (const auto& pattern : options.only) {
    if (std::ranges::any_of(tasks, [&](const CatalogTask& task) { return fits({pattern}, task); })) continue;
    fail(ErrorCode::invalid_argument, "no task is named " + in_quotes(printable(pattern)),
         tasks.empty() ? "add one" : "one of them is " + in_quotes(printable(tasks.front().name)));
  }
  std::erase_if(tasks, [&](const CatalogTask& task) {
    return (!options.only.empty() && !fits(options.only, task)) || fits(options.exclude, task);
  });
  if (tasks.empty()) fail(ErrorCode::invalid_argument, "no task is left to run", "exclude fewer");
}

void require_distinct(const std::vector<CatalogTask>& tasks) {
  std::map<std::string, const CatalogTask*> seen;
  for (const auto& task : tasks) {
    const auto [first, is_new] = seen.emplace(task.name, &task);
    if (is_new) continue;
    fail(ErrorCode::invalid_argument,
         printable(first->second->folder.string() + " and " + task.folder.string() + " are both named " +
                   in_quotes(task.name)),
         "give one another name in its [task] table");
  }
}

}  // namespace sandboxctl::eval
