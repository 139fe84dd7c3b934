#include "eval/job/results.h"

#include <sandboxctl/json.h>

#include "base/random.h"
#include "eval/job/nullable.h"
#include "wire/url.h"

namespace sandboxctl {
namespace eval {
namespace {

using wire::Json;

// What a trial and a step have in common.
template <typename Graded>
Json grade_json(const Graded& graded) {
  const auto error =
      graded.error_type.empty() ? Json() : Json{{"type", graded.error_type}, {"message", graded.error}};
  return {{"name", graded.name},
          {"rewards", unless_empty(graded.rewards)},
          {"error", error},
          {"verifier", unless_empty(graded.verifier)}};
}

template <typename Graded>
Graded read_grade(wire::Fields& fields) {
  Graded graded{.name = fields.text("name")};
  auto rewards = fields.object("rewards");
  for (const auto& key : rewards.keys()) graded.rewards[key] = rewards.number(key);
  graded.error_type = fields.object("error").text("type");
  graded.error = fields.object("error").text("message");
  graded.verifier = fields.text("verifier");
  return graded;
}

template <typename Graded>
void note_failure(Graded& graded, const std::optional<Failure>& failure) {
  if (!failure || !graded.error_type.empty()) return;
  graded.error_type = to_string(failure->fault);
  graded.error = std::string_view{failure->what()}.substr(0, 8 * KiB);
}

Json span_json(const Span& span) {
  return span.started.empty()
             ? Json()
             : Json{{"started_at", span.started}, {"finished_at", unless_empty(span.finished)}};
}

Json verifier_json(const std::optional<Rewards>& rewards) {
  return rewards ? Json{{"rewards", *rewards}} : Json();
}

Json exception_json(const std::optional<Failure>& failure) {
  if (!failure) return nullptr;
  return {{"exception_type", to_string(failure->fault)},
          {"exception_message", failure->what()},
          {"exception_traceback", ""},
          {"occurred_at", failure->time.what()}};
}

Json agent_config_json(const AgentFacts& agent) {
  return {{"name", agent.name}, {"model_name", unless_empty(agent.model)}};
}

// Harbor takes what comes before a slash for the provider.
Json agent_info_json(const AgentFacts& agent) {
  Json json{{"name", agent.name}, {"version", agent.version}};
  const auto slash = agent.model.find('/');
  if (!agent.model.empty()) json["model_info"]["name"] = agent.model.substr(slash + 1);
  if (slash != std::string::npos) json["model_info"]["provider"] = agent.model.substr(0, slash);
  return json;
}

Json harbor_usage_json(const TokenUsage& usage) {
  if (usage.requests == 0) return nullptr;
  return {{"n_input_tokens", usage.input_tokens},
          {"n_cache_tokens", usage.cached_tokens},
          {"n_output_tokens", usage.output_tokens},
          {"cost_usd", or_null(usage.cost)}};
}

Json harbor_eval_json(const std::vector<const TrialResult*>& trials) {
  Json eval{
      {"metrics", Json::array()}, {"reward_stats", Json::object()}, {"exception_stats", Json::object()}};
  std::vector<Rewards> valid;
  std::size_t errors = 0;
  for (const auto* trial : trials) {
    if (trial->reward_valid) valid.push_back(trial->rewards);
    for (const auto& [key, value] : trial->reward_valid ? trial->rewards : Rewards{})
      eval["reward_stats"][key][Json(value).dump()].push_back(trial->name);
    if (!trial->error_type.empty()) eval["exception_stats"][trial->error_type].push_back(trial->name);
    errors += trial->error_type.empty() ? 0 : 1;
  }
  // Harbor's mean is over only the valid rewards.
  if (const auto mean = mean_of(valid); !mean.empty())
    eval["metrics"].push_back(mean.size() == 1 ? Json{{"mean", mean.begin()->second}} : Json(mean));
  eval.update({{"n_trials", valid.size()}, {"n_errors", errors}});
  return eval;
}

}  // namespace

std::string label_of(const std::string& agent, const std::string& model) {
  return model.empty() ? agent : agent + " / " + model;
}

Json usage_json(const TokenUsage& usage) {
  return {{"requests", usage.requests},
          {"input_tokens", usage.input_tokens},
          {"cached_tokens", usage.cached_tokens},
          {"output_tokens", usage.output_tokens},
          {"cost", or_null(usage.cost)}};
}

Json trial_json(const TrialResult& trial) {
  auto json = grade_json(trial);
  json.update({{"task", trial.task},
               {"agent", trial.agent},
               {"model", unless_empty(trial.model)},
               {"usage", usage_json(trial.usage)},
               {"attempt", trial.attempt},
               {"reward_valid", trial.reward_valid},
               {"retries", trial.retries},
               {"duration_ms", trial.duration.count()},
               {"steps", Json::array()}});
  for (const auto& step : trial.steps) json["steps"].push_back(grade_json(step));
  return json;
}

Json trials_json(const std::vector<TrialResult>& trials) {
  auto items = Json::array();
  for (const auto& trial : trials) items.push_back(trial_json(trial));
  return items;
}

TrialResult read_trial(wire::Fields fields) {
  auto trial = read_grade<TrialResult>(fields);
  trial.task = fields.text("task");
  trial.attempt = static_cast<std::size_t>(fields.integer("attempt"));
  trial.reward_valid = fields.flag("reward_valid");
  trial.retries = static_cast<std::size_t>(fields.integer("retries"));
  trial.duration = Duration{fields.integer("duration_ms")};
  trial.agent = fields.text("agent");
  trial.model = fields.text("model");
  auto usage = fields.object("usage");
  const auto count = [&](const char* key) { return static_cast<std::uint64_t>(usage.integer(key)); };
  trial.usage = {count("requests"), count("input_tokens"), count("cached_tokens"), count("output_tokens")};
  if (usage.has("cost")) trial.usage.cost = usage.number("cost");
  for (auto& step : fields.objects("steps")) trial.steps.push_back(read_grade<StepResult>(step));
  return trial;
}

// Otherwise a candidate would gain by breaking the verifier where it could not pass it.
Rewards headline_mean(const std::vector<TrialResult>& trials) {
  std::vector<Rewards> counted;
  for (const auto& trial : trials) {
    if (counts_in_mean(trial)) counted.push_back(trial.reward_valid ? trial.rewards : Rewards{});
  }
  const auto mean = mean_of(counted);
  return mean.empty() && !counted.empty() ? Rewards{{"reward", 0}} : mean;
}

TrialResult summarise(TrialResult trial, const TrialOutcome& outcome) {
  trial.rewards = outcome.rewards.value_or(Rewards{});
  trial.reward_valid = outcome.has_valid_reward();
  trial.duration = outcome.duration;
  note_failure(trial, outcome.failure);
  for (const auto& step : outcome.steps) {
    note_failure(trial, step.failure);
    trial.usage += step.usage;
    if (!step.verifier.empty()) trial.verifier = step.verifier;
    if (step.name.empty()) continue;
    note_failure(
        trial.steps.emplace_back(StepResult{
            .name = step.name, .rewards = step.rewards.value_or(Rewards{}), .verifier = step.verifier}),
        step.failure);
  }
  return trial;
}

std::string random_uuid() {
  return random_hex(4) + "-" + random_hex(2) + "-4" + random_hex(2).substr(1) + "-a" +
         random_hex(2).substr(1) + "-" + random_hex(6);
}

Json harbor_trial_config(const JobFacts& job, const AgentFacts& agent, const Task& task,
                         const std::string& trial_name) {
  return {{"task", {{"path", task.folder}}},   {"trial_name", trial_name},
          {"trials_dir", job.folder},          {"timeout_multiplier", job.timeout_multiplier},
          {"agent", agent_config_json(agent)}, {"job_id", job.id}};
}

Json harbor_trial_result(const JobFacts& job, const AgentFacts& agent, const Task& task,
                         const std::string& task_digest, const std::string& trial_name,
                         const TrialOutcome& outcome) {
  Json json{{"schema_version", 1},
            {"id", random_uuid()},
            {"task_name", task.name},
            {"trial_name", trial_name},
            {"trial_uri", "file://" + (job.folder / trial_name).string()},
            {"task_id", {{"path", task.folder}}},
            {"task_checksum", task_digest},
            {"config", harbor_trial_config(job, agent, task, trial_name)},
            {"agent_info", agent_info_json(agent)},
            {"verifier_result", verifier_json(outcome.rewards)},
            {"reward_valid", outcome.has_valid_reward()},
            {"exception_info", exception_json(outcome.failure)},
            {"started_at", outcome.whole.started},
            {"finished_at", outcome.whole.finished},
            {"environment_setup", span_json(outcome.starting)},
            {"agent_setup", span_json(outcome.installing)},
            {"step_results", nullptr}};
  if (!task.has_steps())
    json["verifier_environment_mode"] = task.steps.front().verifier_environment ? "separate" : "shared";
  for (const auto& step : outcome.steps) {
    Json times{{"agent_execution", span_json(step.solving)},
               {"verifier", span_json(step.grading)},
               {"agent_result", harbor_usage_json(step.usage)}};
    if (task.has_steps()) {
      times.update({{"step_name", step.name},
                    {"verifier_result", verifier_json(step.rewards)},
                    {"exception_info", exception_json(step.failure)}});
      json["step_results"].push_back(times);
    } else {
      json.update(times);
      // Harbor knows no snapshot.
      if (!step.verifier.empty())
        json["verifier_environment_mode"] = step.verifier == "shared" ? "shared" : "separate";
    }
  }
  return json;
}

Json harbor_job_config(const JobFacts& job, const EvalOptions& options, const std::vector<fs::path>& tasks,
                       const std::vector<AgentFacts>& agents) {
  Json json{{"job_name", job.folder.filename()},
            {"jobs_dir", job.folder.parent_path()},
            {"n_attempts", options.attempts},
            {"n_concurrent_trials", options.concurrency},
            {"timeout_multiplier", options.timeout_multiplier},
            {"retry", {{"max_retries", options.retries}}}};
  for (const auto& agent : agents) json["agents"].push_back(agent_config_json(agent));
  for (const auto& task : tasks) json["tasks"].push_back({{"path", task}});
  return json;
}

Json harbor_job_result(const JobFacts& job, const std::vector<TrialResult>& trials) {
  std::map<std::string, std::vector<const TrialResult*>> by_agent;
  TokenUsage usage;
  std::size_t errors = 0;
  std::size_t retries = 0;
  for (const auto& trial : trials) {
    const auto model = trial.model.substr(trial.model.find('/') + 1);
    by_agent[trial.agent + (model.empty() ? "" : "__" + model) + "__adhoc"].push_back(&trial);
    usage += trial.usage;
    errors += trial.error_type.empty() ? 0 : 1;
    retries += trial.retries;
  }
  Json stats{{"n_completed_trials", trials.size()},
             {"n_errored_trials", errors},
             {"n_pending_trials", job.total - trials.size()},
             {"n_retries", retries},
             {"evals", Json::object()}};
  for (const auto& [key, own] : by_agent) stats["evals"][key] = harbor_eval_json(own);
  if (usage.requests > 0) stats.update(harbor_usage_json(usage));
  return {{"schema_version", 1},
          {"id", job.id},
          {"started_at", job.started},
          {"updated_at", utc_now()},
          {"finished_at", trials.size() == job.total ? Json(utc_now()) : Json()},
          {"n_total_trials", job.total},
          {"stats", stats}};
}

}  // namespace eval

bool counts_in_mean(const TrialResult& trial) { return !eval::is_infrastructure_failure(trial); }

std::string to_json(const std::vector<TaskCheck>& checks) {
  auto items = wire::Json::array();
  for (const auto& check : checks)
    items.push_back({{"name", check.name},
                     {"error", eval::unless_empty(check.error)},
                     {"hint", eval::unless_empty(check.hint)}});
  return wire::dump(items);
}

std::string to_json(const JobResult& job) {
  return wire::dump({{"folder", job.folder},
                     {"execution", to_string(job.execution)},
                     {"mean", job.mean},
                     {"trials", eval::trials_json(job.trials)}});
}

}  // namespace sandboxctl
