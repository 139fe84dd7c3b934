#pragma once

#include <sandboxctl/bridge.h>

#include "eval/task/task.h"

namespace sandboxctl::eval {

/// A task's folder gives that task, and any other folder those that are in it. They have no digest yet.
std::vector<CatalogTask> find_tasks(const fs::path& folder);

/// Leaves out `jobs`, should that lie in it.
std::string digest_of_task(const fs::path& folder, const fs::path& jobs = {});

/// Whether any pattern, in which `*` is any text, matches.
bool matches_any(const Words& patterns, const std::string& text);

/// Keeps those that EvalOptions::only and `exclude` choose. Throws if a pattern of `only` fits none.
void choose_tasks(std::vector<CatalogTask>& tasks, const EvalOptions& options);

/// Throws if two have one name.
void require_distinct(const std::vector<CatalogTask>& tasks);

}  // namespace sandboxctl::eval
