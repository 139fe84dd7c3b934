#include "base/error.h"
#include "base/sha256.h"
#include "eval/job/job.h"
#include "eval/job/options.h"
#include "eval/job/remote.h"
#include "eval/limits.h"
#include "eval/task/dataset.h"
#include "sandbox/gateway/switchboard.h"
#include "sandbox/sweep.h"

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

JobResult evaluate_here(const std::shared_ptr<const Manager::Host>& host, const EvalOptions& options) {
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
    heed(options.stop);
    task.digest = digest_of_task(task.folder, others.front());
    offered.push_back({task});
  }
  const auto tasks = read_tasks(offered, options.terms, options.oracle);
  require_runnable(*host, tasks, options.terms);
  tasks.front().border->read_secrets();

  host->state.create();
  const auto agent = options.oracle ? Agent{} : Agent{options.candidate, others, host->state.path()};
  // An engine that is down is an error of the job's, and not of each trial's.
  host->engine->traits();
  sandbox::sweep_dead_owners(*host);
  sandbox::allow_many_descriptors();
  const JobFolder folder{options, fingerprint_of(options, tasks, agent)};
  Slots slots{options.concurrency};
  return run_job(host, options, tasks, agent, folder, slots);
}

}  // namespace
}  // namespace eval

JobResult Manager::evaluate(const EvalOptions& options) const try {
  eval::check_options(options);
  return options.execution == Execution::local ? eval::evaluate_here(host_, options)
                                               : eval::evaluate_by_bridge(options, host_->tell);
} catch (const Cancelled&) {
  fail(ErrorCode::cancelled, "interrupted", "run the same again to resume");
} catch (const std::filesystem::filesystem_error& error) {
  fail_errno("use " + error.path1().string(), error.code().value());
}

}  // namespace sandboxctl
