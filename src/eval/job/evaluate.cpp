#include "base/error.h"
#include "base/process.h"
#include "base/sha256.h"
#include "eval/job/job.h"
#include "eval/job/options.h"
#include "eval/job/remote.h"
#include "eval/limits.h"
#include "eval/task/dataset.h"
#include "eval/task/git_source.h"
#include "lifecycle/sweep.h"

namespace sandboxctl {
namespace eval {
namespace {

bool has_oracle(const EvalOptions& options) {
  return options.oracle || std::ranges::count(options.agents, "oracle") > 0;
}

// The results depend on these, wherever the files are.
JobIdentity identity_of(const EvalOptions& options, const std::vector<ReadyTask>& tasks,
                        const Agents& agents) {
  JobIdentity identity;
  for (const auto& ready : tasks) identity.tasks[ready.task.name] = ready.digest;
  auto json = options_json(options);
  for (const auto* key :
       {"tasks", "only", "exclude", "limit", "shard", "jobs", "concurrency", "retries", "images"})
    json.erase(key);
  json["variables"] = options.terms.variables;
  json["candidate"] = agents.front()->digest;
  identity.first_fingerprint = [json, tasks = identity.tasks](std::size_t attempts) mutable {
    json.update({{"attempts", attempts}, {"tasks", tasks}});
    return sha256_hex(wire::dump(json));
  };
  for (const auto* key : {"attempts", "candidate", "oracle", "agents", "models"}) json.erase(key);
  if (options.terms.policy) json["policy"].erase("file");
  for (const auto& agent : agents) json["agents"][label_of(agent->name, agent->model)] = agent->digest;
  identity.settings = sha256_hex(wire::dump(json));
  return identity;
}

JobResult evaluate_here(const std::shared_ptr<const Manager::Context>& context, const EvalOptions& options) {
  const auto source = obtain_tasks(options.tasks, context->emit, options.stop);
  auto found = find_tasks(source.folder);
  const std::vector<fs::path> others{fs::weakly_canonical(fs::absolute(options.jobs))};
  choose_tasks(found, options);
  const auto choices = choose_agents(options);
  if (found.size() * options.attempts * choices.size() > limits::trials)
    fail(ErrorCode::limit_exceeded, "that is over " + std::to_string(limits::trials) + " trials",
         "split the job with --shard");
  std::vector<OfferedTask> offered;
  for (auto& task : found) {
    throw_if_cancelled(options.stop);
    task.digest = digest_of_task(task.folder, others.front());
    offered.push_back({task});
  }
  const auto tasks = read_tasks(offered, options.terms, has_oracle(options));
  require_runnable(*context, tasks, options.terms);
  tasks.front().policy->read_secrets();

  context->state.create();
  const auto agents = make_agents({context, options.terms}, options, others);
  require_models(options, tasks, agents);
  const bool has_model = tasks.front().policy->model() ||
                         std::ranges::any_of(agents, [](auto& agent) { return agent->needs_model; });
  if (!has_model && (options.max_tokens || !options.terms.prices.empty()))
    fail(ErrorCode::invalid_argument, "a budget or a price is given, and no trial has a model",
         "add --agent, or a --policy with 'inference'");
  // An engine that is down is an error of the job's, and not of each trial's.
  context->backend->info();
  lifecycle::sweep_dead_owners(*context);
  allow_many_descriptors();
  prepare_agents(options, tasks, agents);
  auto config = options_json(options);
  if (!source.pinned.empty()) config["tasks"] = source.pinned;
  const JobFolder folder{options, identity_of(options, tasks, agents), config};
  Slots slots{options.concurrency};
  return run_job(context, options, tasks, agents, folder, slots);
}

}  // namespace
}  // namespace eval

std::vector<TaskCheck> Manager::check_tasks(const EvalOptions& options) const {
  if (options.tasks.empty() || options.execution != Execution::local)
    fail(ErrorCode::invalid_argument, "only tasks on this machine can be checked",
         "name a task's folder, or a folder of them");
  // A check needs no agent.
  auto runnable = options;
  runnable.oracle =
      options.oracle || (options.agents.empty() && options.candidate.empty() && options.command.empty());
  eval::check_options(runnable);
  auto found = eval::find_tasks(eval::obtain_tasks(options.tasks, context_->emit, options.stop).folder);
  eval::choose_tasks(found, options);
  // A broken policy is no fault of a task's.
  const eval::TrialPolicy policy{options.terms.policy};
  context_->state.create();
  eval::make_agents({context_, options.terms}, runnable, {});
  std::vector<TaskCheck> checks;
  for (const auto& task : found) {
    try {
      eval::require_runnable(*context_, eval::read_tasks({{task}}, options.terms, eval::has_oracle(options)),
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
