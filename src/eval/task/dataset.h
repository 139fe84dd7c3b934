#pragma once

#include <sandboxctl/bridge.h>

#include "eval/task/task.h"

namespace sandboxctl::eval {

/// Gives the task in `folder`, or else all tasks below it. Their digests are not filled in yet.
std::vector<CatalogTask> find_tasks(const fs::path& folder);

/// Leaves out the folder `jobs`, if that lies inside the task.
std::string digest_of_task(const fs::path& folder, const fs::path& jobs = {});

/// Says whether any of the glob patterns matches. A `*` matches any text.
bool matches_any(const Words& patterns, const std::string& text);

/// Keeps the tasks that EvalOptions::only, `exclude`, `limit` and `shard` select. Throws if a pattern matches
/// no task.
void choose_tasks(std::vector<CatalogTask>& tasks, const EvalOptions& options);

/// Throws if two tasks have the same name.
void require_distinct(const std::vector<CatalogTask>& tasks);

}  // namespace sandboxctl::eval
