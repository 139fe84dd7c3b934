#pragma once

#include <sandboxctl/sandboxctl.h>

namespace sandboxctl::cli {

void print_job(const JobResult& job);
void print_checks(const std::vector<TaskCheck>& checks);
/// `has_tasks` adds a table with a row for each task.
void print_statistics(const Statistics& statistics, bool has_tasks);

}  // namespace sandboxctl::cli
