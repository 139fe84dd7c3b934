#include "base/error.h"
#include "base/process.h"
#include "base/sha256.h"
#include "eval/job/job.h"
#include "eval/job/options.h"
#include "eval/job/remote.h"
#include "eval/limits.h"
#include "eval/task/dataset.h"
#include "lifecycle/sweep.h"

namespace sandboxctl {
namespace eval {
namespace {

// What the results depend on, wherever the files are.
std::string fingerprint_of(const EvalOptions& options, const std::vector<ReadyTask>& tasks,
                           const Agent& agent) {
  auto json = options_json(options);
  for (const auto* key : {"tasks", "only", "exclude", "jobs", "concurrency", "retries", "images"})
    json.erase(key);
  json["candidate"] = agent.digest();
  json["variables"] = options.terms.variables;
  for (const auto& ready : tasks) json["tasks"][ready.task.name] = ready.digest;
  return sha256_hex(wire::dump(json));
}

JobResult evaluate_here(const std::shared_ptr<const Manager::Context>& context, const EvalOptions& options) {
  auto found = find_tasks(options.tasks);
  // A candidate's folder may hold the tasks, and must not bring their tests along.
  std::vector<fs::path> others{fs::weakly_canonical(fs::absolute(options.jobs))};
  std::ranges::transform(found, std::back_inserter(others), &CatalogTask::folder);
  choose_tasks(found, options);
  if (found.size() * options.attempts > limits::trials)
    fail(ErrorCode::limit_exceeded, "that is over " + std::to_string(limits::trials) + " trials",
         "split the job with --task");
  std::vector<OfferedTask> offered;
  for (auto& task : found) {
    throw_if_cancelled(options.stop);
    task.digest = digest_of_task(task.folder, others.front());
    offered.push_back({task});
  }
  const auto tasks = read_tasks(offered, options.terms, options.oracle);
  require_runnable(*context, tasks, options.terms);
  tasks.front().policy->read_secrets();

  context->state.create();
  const auto agent = options.oracle ? Agent{} : Agent{options.candidate, others, context->state.path()};
  // An engine that is down is an error of the job's, and not of each trial's.
  context->backend->info();
  lifecycle::sweep_dead_owners(*context);
  allow_many_descriptors();
  const JobFolder folder{options, fingerprint_of(options, tasks, agent)};
  Slots slots{options.concurrency};
  return run_job(context, options, tasks, agent, folder, slots);
}

}  // namespace
}  // namespace eval

std::vector<TaskCheck> Manager::check_tasks(const EvalOptions& options) const {
  eval::check_terms(options.terms);
  if (options.tasks.empty() || options.execution != Execution::local)
    fail(ErrorCode::invalid_argument, "only tasks on this machine can be checked",
         "name a task's folder, or a folder of them");
  auto found = eval::find_tasks(options.tasks);
  eval::choose_tasks(found, options);
  // A broken policy is no fault of a task's.
  const eval::TrialPolicy policy{options.terms.policy};
  std::vector<TaskCheck> checks;
  for (const auto& task : found) {
    try {
      eval::require_runnable(*context_, eval::read_tasks({{task}}, options.terms, options.oracle),
                             options.terms);
      checks.push_back({task.name});
    } catch (const Error& error) {
      checks.push_back({task.name, error.what(), error.hint()});
    }
  }
  return checks;
}

JobResult Manager::evaluate(const EvalOptions& options) const try {
  eval::check_options(options);
  return options.execution == Execution::local ? eval::evaluate_here(context_, options)
                                               : eval::evaluate_by_bridge(options, context_->emit);
} catch (const Cancelled&) {
  fail(ErrorCode::cancelled, "interrupted", "run the same again to resume");
} catch (const std::filesystem::filesystem_error& error) {
  fail_errno("use " + error.path1().string(), error.code().value());
}

}  // namespace sandboxctl
