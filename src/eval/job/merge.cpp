// This file reads the folders of jobs, and joins shards.
#include <sandboxctl/jobs.h>

#include "base/error.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/rollback.h"
#include "base/text.h"
#include "eval/job/job_folder.h"

namespace sandboxctl {
namespace eval {
namespace {

// A folder of tasks may have another path on each machine.
wire::Json choice_of_tasks(wire::Json config) {
  const auto source = config.value("tasks", "");
  return {source.substr(std::min(source.find('#'), source.size())), config["only"], config["exclude"],
          config["limit"]};
}

// This gives the plan of the whole job.
wire::Json merge_plans(const std::vector<fs::path>& shards) {
  auto whole = read_plan(shards.front());
  whole["tasks"] = wire::Json::object();
  for (const auto& shard : shards) {
    auto plan = read_plan(shard);
    if (plan["tasks"].empty())
      fail(ErrorCode::invalid_argument, shard.string() + " is not the folder of a shard",
           "name the folders that 'eval run --shard' has made without a bridge");
    if (plan["settings"] != whole["settings"] || plan["config"]["attempts"] != whole["config"]["attempts"])
      fail(ErrorCode::conflict,
           shard.string() + " has other agents, settings or attempts than " + shards.front().string(),
           "to compare them, use 'eval stats'");
    if (choice_of_tasks(plan["config"]) != choice_of_tasks(whole["config"]))
      fail(ErrorCode::conflict,
           shard.string() + " has another revision or choice of tasks than " + shards.front().string(),
           "run all shards with the same commit, --task, --exclude and --limit");
    for (const auto& [name, digest] : plan["tasks"].items()) {
      if (whole["tasks"].emplace(name, digest).second) continue;
      fail(ErrorCode::conflict, "two of the shards have the task " + in_quotes(printable(name)),
           "name each shard once");
    }
  }
  const auto shard = whole["config"].value("shard", "");
  if (const auto count = shard.substr(shard.find('/') + 1);
      !shard.empty() && count != std::to_string(shards.size()))
    fail(ErrorCode::invalid_argument,
         "the job has " + count + " shards, and " + std::to_string(shards.size()) + " are named",
         "name them all");
  whole["config"].erase("shard");
  return whole;
}

void copy_shards(const std::vector<fs::path>& shards, const fs::path& partial, const fs::path& folder) {
  auto plan = merge_plans(shards);
  const JobFolder job{
      {.attempts = plan["config"]["attempts"], .jobs = partial.parent_path(), .job_name = partial.filename()},
      {plan["settings"], plan["tasks"]},
      plan["config"]};
  auto config = read_json_file(shards.front() / "config.json");
  config.update(
      {{"job_name", folder.filename()}, {"jobs_dir", folder.parent_path()}, {"tasks", wire::Json::array()}});
  for (const auto& shard : shards) {
    for (const auto& task : read_json_file(shard / "config.json").value("tasks", wire::Json{}))
      config["tasks"].push_back(task);
    for (const auto& trial : finished_trials(shard))
      fs::copy(shard / trial.name, partial / trial.name,
               fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  }
  job.write("config.json", config);
  const auto total =
      plan["tasks"].size() * config["agents"].size() * plan["config"]["attempts"].get<std::size_t>();
  job.write("result.json", harbor_job_result({.id = job.id(), .started = plan["started"], .total = total},
                                             finished_trials(partial)));
}

}  // namespace
}  // namespace eval

JobResult load_job(const std::filesystem::path& folder) try {
  if (eval::read_plan(folder).empty())
    fail(ErrorCode::invalid_argument, folder.string() + " is not the folder of a job",
         std::string{"name one that holds a "} + eval::JobFolder::plan_name + ", such as jobs/NAME");
  JobResult job{.folder = canonical(folder), .trials = eval::finished_trials(folder)};
  job.mean = eval::headline_mean(job.trials);
  return job;
} catch (const std::filesystem::filesystem_error& error) {
  fail_errno("read " + error.path1().string(), error.code().value());
}

// The folder gets its name last, so that a kill leaves no job that seems whole.
JobResult merge_jobs(const std::vector<std::filesystem::path>& shards,
                     const std::filesystem::path& folder) try {
  if (shards.empty() || folder.empty())
    fail(ErrorCode::invalid_argument, "a merge needs shards, and a folder for the whole job",
         "give --into DIR");
  const auto whole = (weakly_canonical(absolute(folder)) / "").parent_path();
  if (exists(whole)) fail(ErrorCode::conflict, whole.string() + " exists", "name a new folder");
  if (std::ranges::any_of(shards, [&](auto& shard) {
        return is_at_or_below(whole.native(), weakly_canonical(absolute(shard)).native());
      }))
    fail(ErrorCode::invalid_argument, whole.string() + " lies in one of the shards",
         "name a folder beside them");
  const auto partial = whole.parent_path() / (".merging-" + random_hex(4));
  const Rollback clean_up{[&] {
    std::error_code ignored;
    remove_all(partial, ignored);
  }};
  eval::copy_shards(shards, partial, whole);
  rename(partial, whole);
  return load_job(whole);
} catch (const std::filesystem::filesystem_error& error) {
  fail_errno("copy " + error.path1().string(), error.code().value());
} catch (const wire::Json::exception&) {
  fail(ErrorCode::io_error, "the plan of a shard is damaged", "run that shard again");
}

}  // namespace sandboxctl
