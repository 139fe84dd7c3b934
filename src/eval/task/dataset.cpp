#include "eval/task/dataset.h"

#include <fnmatch.h>

#include <algorithm>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "eval/limits.h"
#include "eval/task/files.h"
#include "eval/task/task_file.h"

namespace sandboxctl::eval {
namespace {

// A task whose file cannot be read is refused later, with the others, and can be excluded by this name.
std::string name_or_folder(const fs::path& folder) try { return name_of_task(folder); } catch (const Error&) {
  return folder.filename();
}

// A link is taken only if it is a task itself, since it could lead in a circle.
void add_tasks(std::vector<CatalogTask>& tasks, const fs::path& folder, int depth) {
  std::error_code missing;
  if (is_regular_file(folder / "task.toml", missing)) {
    tasks.push_back({.name = name_or_folder(folder), .folder = canonical(folder)});
    return;
  }
  if (depth > 0 && (is_symlink(folder, missing) || folder.filename().native().starts_with('.'))) return;
  for (const auto& entry : fs::directory_iterator{folder, missing}) {
    if (depth < limits::nesting && entry.is_directory(missing)) add_tasks(tasks, entry.path(), depth + 1);
  }
}

void keep_shard(std::vector<CatalogTask>& tasks, const std::string& shard) {
  const auto parts = split(shard, '/');
  const auto index = parse_integer<std::size_t>(parts.front()).value_or(0);
  const auto count = parse_integer<std::size_t>(parts.back()).value_or(0);
  if (parts.size() != 2 || index < 1 || index > count)
    fail(ErrorCode::invalid_argument, in_quotes(printable(shard)) + " is not a shard",
         "write I/N with I from 1 to N, as in 1/4");
  if (count > tasks.size())
    fail(ErrorCode::invalid_argument,
         "there are more shards than the " + std::to_string(tasks.size()) + " tasks", "make fewer");
  std::vector<CatalogTask> kept;
  for (auto at = index - 1; at < tasks.size(); at += count) kept.push_back(tasks[at]);
  tasks = std::move(kept);
}

}  // namespace

std::vector<CatalogTask> find_tasks(const fs::path& folder) {
  std::error_code missing;
  std::vector<CatalogTask> tasks;
  if (const auto top = fs::canonical(folder, missing); !top.empty()) add_tasks(tasks, top, 0);
  if (tasks.empty()) {
    fail(ErrorCode::invalid_argument, "there is no task in " + in_quotes(printable(folder.string())),
         "name a folder that holds a task.toml, or a folder of such folders");
  }
  std::ranges::sort(tasks, {}, &CatalogTask::name);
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
  // `org/name` also answers to its last part, and any task to the end of its folder's path.
  const auto fits = [](const Words& patterns, const CatalogTask& task) {
    return matches_any(patterns, task.name) ||
           matches_any(patterns, task.name.substr(task.name.rfind('/') + 1)) ||
           std::ranges::any_of(patterns, [&](const std::string& one) {
             return contains(one, "/") && task.folder.native().ends_with("/" + one);
           });
  };
  auto named = options.only;
  named.insert(named.end(), options.exclude.begin(), options.exclude.end());
  for (const auto& pattern : named) {
    if (std::ranges::any_of(tasks, [&](const CatalogTask& task) { return fits({pattern}, task); })) continue;
    fail(ErrorCode::invalid_argument, "no task is named " + in_quotes(printable(pattern)),
         tasks.empty() ? "add one" : "one of them is " + in_quotes(printable(tasks.front().name)));
  }
  std::erase_if(tasks, [&](const CatalogTask& task) {
    return (!options.only.empty() && !fits(options.only, task)) || fits(options.exclude, task);
  });
  if (tasks.empty()) fail(ErrorCode::invalid_argument, "no task is left to run", "exclude fewer");
  require_distinct(tasks);
  if (options.limit == 0)
    fail(ErrorCode::invalid_argument, "a limit of 0 leaves no task", "leave it out for all");
  tasks.resize(std::min(tasks.size(), options.limit.value_or(SIZE_MAX)));
  if (!options.shard.empty()) keep_shard(tasks, options.shard);
}

void require_distinct(const std::vector<CatalogTask>& tasks) {
  std::map<std::string, const CatalogTask*> seen;
  for (const auto& task : tasks) {
    const auto [first, is_new] = seen.emplace(task.name, &task);
    if (is_new) continue;
    fail(ErrorCode::invalid_argument,
         printable(first->second->folder.string() + " and " + task.folder.string() + " are both named " +
                   in_quotes(task.name)),
         "give one another name in its [task] table, or leave it out with --exclude FOLDER/TASK");
  }
}

}  // namespace sandboxctl::eval
