#include "eval/job/job.h"

#include <cmath>
#include <deque>
#include <set>
#include <sstream>

#include "base/rollback.h"
#include "base/sha256.h"
#include "eval/model/model_check.h"
#include "eval/trial/trial.h"

namespace sandboxctl::eval {
namespace {

struct Planned {
  const ReadyTask* task;
  const Agent* agent;
  std::size_t attempt;
  std::string name;
  std::size_t retries = 0;
};

// A resumed job must find the same names.
std::string trial_name(const std::string& job, const std::string& task, std::size_t attempt,
                       std::set<std::string>& taken) {
  auto stem = task.substr(task.rfind('/') + 1, 32);
  std::ranges::replace_if(
      stem, [](unsigned char letter) { return letter > 127 || (std::isalnum(letter) == 0 && letter != '-'); },
      '_');
  stem += "__";
  for (auto digest = sha256_hex(join({job, task, std::to_string(attempt)}, "\n"));;
       digest = sha256_hex(digest)) {
    if (auto name = stem + digest.substr(0, 7); taken.insert(name).second) return name;
  }
}

JobFacts facts_of(const JobFolder& folder, const EvalOptions& options, std::size_t tasks,
                  const Agents& agents) {
  return {folder.id(), folder.started(), folder.path(), options.timeout_multiplier,
          tasks * agents.size() * options.attempts};
}

AgentFacts facts_of(const Agent& agent) { return {agent.name, agent.version, agent.model}; }

class JobRun {
 public:
  JobRun(const std::shared_ptr<const Manager::Context>& context, const EvalOptions& options,
         const std::vector<ReadyTask>& tasks, const Agents& agents, const JobFolder& folder, Slots& slots)
      : context_(context),
        options_(options),
        tasks_(tasks),
        agents_(agents),
        folder_(folder),
        slots_(slots),
        facts_(facts_of(folder, options, tasks.size(), agents)) {}

  JobResult run() {
    plan();
    announce();
    try {
      std::vector<std::jthread> workers;
      const Rollback stop_workers{[&] { alarm_.stop(); }};
      for (auto count = std::min(options_.concurrency, waiting_.size()); count > 0; --count)
        workers.emplace_back([this] { work(); });
      report();
    } catch (const std::exception&) {
      context_->clean_up([&] { sum_up(); });
      throw;
    }
    return sum_up();
  }

 private:
  // Every task has its first attempt before any has its second.
  void plan() {
    std::map<std::tuple<std::string, std::string, std::size_t>, TrialResult> finished;
    std::set<std::string> names;
    for (auto& trial : finished_trials(folder_.path())) {
      names.insert(trial.name);
      auto& place = finished[{trial.task, label_of(trial.agent, trial.model), trial.attempt}];
      place = std::move(trial);
    }
    for (std::size_t attempt = 1; attempt <= options_.attempts; ++attempt) {
      for (const auto& ready : tasks_) {
        for (const auto& agent : agents_) {
          const auto label = label_of(agent->name, agent->model);
          const auto earlier = finished.find({ready.task.name, label, attempt});
          const auto seed = agents_.size() == 1 ? folder_.id() : folder_.id() + label;
          if (earlier == finished.end()) {
            waiting_.push_back(
                {&ready, agent.get(), attempt, trial_name(seed, ready.task.name, attempt, names)});
          } else if (is_infrastructure_failure(earlier->second)) {
            waiting_.push_back({&ready, agent.get(), attempt, earlier->second.name});
          } else {
            progress_.add_earlier(earlier->second);
          }
        }
      }
    }
  }

  void announce() const {
    std::vector<fs::path> folders(tasks_.size());
    std::ranges::transform(tasks_, folders.begin(), [](const ReadyTask& ready) { return ready.task.folder; });
    std::vector<AgentFacts> agents(agents_.size());
    std::ranges::transform(agents_, agents.begin(), [](const auto& agent) { return facts_of(*agent); });
    folder_.write("config.json", harbor_job_config(facts_, options_, folders, agents));
    // A job that gets more attempts is unfinished again, even if this run is killed.
    if (!waiting_.empty()) fs::remove(folder_.path() / "result.json");
    emit((progress_.done() > 0 ? "resuming " : "running ") + std::to_string(waiting_.size()) + " of " +
         std::to_string(facts_.total) + " trials locally, into " + folder_.path().string());
  }

  void emit(const std::string& message) const {
    folder_.log(message);
    context_->emit(EventLevel::progress, printable(message));
  }

  // On the caller's thread.
  void report() {
    while (progress_.done() < facts_.total) {
      std::unique_lock lock{mutex_};
      changed_.wait(lock, alarm_.token(), [&] { return !ended_.empty(); });
      if (failure_) std::rethrow_exception(failure_);
      throw_if_cancelled(alarm_.token());
      const auto trial = std::move(ended_.front());
      ended_.pop_front();
      lock.unlock();
      emit(progress_.add(trial));
      if (options_.on_trial) options_.on_trial(trial);
    }
  }

  std::optional<Planned> take_next() {
    const std::scoped_lock lock{mutex_};
    if (waiting_.empty()) return std::nullopt;
    auto next = std::move(waiting_.front());
    waiting_.pop_front();
    return next;
  }

  void work() noexcept try {
    while (auto next = take_next()) {
      const Slots::Held slot{slots_, alarm_.token()};
      throw_if_cancelled(alarm_.token());
      while (!try_trial(*next)) {
        ++next->retries;
        pause_for(std::chrono::seconds{std::min<std::size_t>(next->retries, 30)}, alarm_.token());
      }
    }
  } catch (const std::exception&) {
    {
      const std::scoped_lock lock{mutex_};
      if (!failure_) failure_ = std::current_exception();
    }
    alarm_.stop();
  }

  // Gives false if it is to run again.
  bool try_trial(const Planned& planned) {
    const auto& [task, digest, policy] = *planned.task;
    const auto& name = planned.name;
    const auto& agent = *planned.agent;
    const auto place = folder_.path() / name;
    fs::remove_all(place);
    fs::create_directory(place);
    folder_.write(fs::path{name} / "config.json", harbor_trial_config(facts_, facts_of(agent), task, name));
    Trial trial{{.context = context_,
                 .terms = options_.terms,
                 .policy = *policy,
                 .images = images_,
                 .labels = {{"eval.job", folder_.path().filename()}, {"eval.trial", name}},
                 .timeout_multiplier = options_.timeout_multiplier,
                 .stop = alarm_.token()},
                task,
                agent,
                place,
                Budget{options_.max_tokens, options_.max_cost}};
    const auto outcome = trial.run();
    // If it is the engine that has gone this throws, and the trials that are left wait for a resume.
    if (outcome.failure || !outcome.has_valid_reward()) context_->backend->find(name);
    if (outcome.failure && is_worth_retrying(outcome.failure->fault) && planned.retries < options_.retries) {
      folder_.log(name + " runs again after: " + outcome.failure->what());
      return false;
    }
    auto result = summarise({.task = task.name,
                             .name = name,
                             .attempt = planned.attempt,
                             .retries = planned.retries,
                             .agent = agent.name,
                             .model = agent.model},
                            outcome);
    folder_.save(result, harbor_trial_result(facts_, facts_of(agent), task, digest, name, outcome));
    const std::scoped_lock lock{mutex_};
    ended_.push_back(std::move(result));
    changed_.notify_all();
    return true;
  }

  JobResult sum_up() const {
    JobResult job{.folder = folder_.path(), .trials = finished_trials(folder_.path())};
    job.mean = headline_mean(job.trials);
    folder_.write("result.json", harbor_job_result(facts_, job.trials));
    return job;
  }

  const std::shared_ptr<const Manager::Context>& context_;
  const EvalOptions& options_;
  const std::vector<ReadyTask>& tasks_;
  const Agents& agents_;
  const JobFolder& folder_;
  Slots& slots_;
  const JobFacts facts_;
  group::Images images_;
  Alarm alarm_{options_.stop};
  Progress progress_{facts_.total};

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Planned> waiting_;
  std::deque<TrialResult> ended_;
  std::exception_ptr failure_;
};

std::set<const TrialPolicy*> policies_of(const std::vector<ReadyTask>& tasks) {
  std::set<const TrialPolicy*> policies;
  for (const auto& ready : tasks) policies.insert(ready.policy.get());
  return policies;
}

}  // namespace

void require_models(const EvalOptions& options, const std::vector<ReadyTask>& tasks, const Agents& agents) {
  for (const auto* policy : policies_of(tasks)) {
    for (const auto& agent : agents) {
      const auto& served = agent->model_under(*policy);
      if (!served && (agent->needs_model || !agent->model.empty()))
        fail(ErrorCode::invalid_argument, "nothing gives " + agent->name + " a model",
             "name its server under 'inference' in the policy");
      if (!served || agent->model.empty()) continue;
      if (!served->model.empty() && !agent->model.ends_with(served->model))
        fail(ErrorCode::invalid_argument,
             "the policy allows only the model " + in_quotes(served->model) + ", and not " +
                 in_quotes(agent->model),
             "ask for that one, or remove it from the policy");
      if (!options.terms.prices.empty() && !price_of(options.terms.prices, agent->model))
        fail(ErrorCode::invalid_argument,
             "prices are given, and there is none for " + in_quotes(agent->model),
             "add --price " + shell_quote(agent->model + "=INPUT,OUTPUT") +
                 ", in dollars for a million tokens");
    }
  }
}

void prepare_agents(const EvalOptions& options, const std::vector<ReadyTask>& tasks, const Agents& agents) {
  for (const auto* policy : policies_of(tasks)) {
    for (const auto& agent : agents) {
      const auto& served = agent->model_under(*policy);
      if (served && (agent->needs_model || !agent->model.empty()))
        require_model(*served, agent->model, options.stop);
    }
  }
  for (const auto& agent : agents) agent->prepare(options.stop);
}

JobResult run_job(const std::shared_ptr<const Manager::Context>& context, const EvalOptions& options,
                  const std::vector<ReadyTask>& tasks, const Agents& agents, const JobFolder& folder,
                  Slots& slots) {
  return JobRun{context, options, tasks, agents, folder, slots}.run();
}

const Progress::Sum& Progress::count(const TrialResult& trial) {
  auto& sum = sums_[label_of(trial.agent, trial.model)];
  sum.trials += counts_in_mean(trial) ? 1 : 0;
  for (const auto& [key, value] : trial.reward_valid ? trial.rewards : Rewards{}) sum.rewards[key] += value;
  return sum;
}

void Progress::add_earlier(const TrialResult& trial) {
  ++earlier_;
  count(trial);
}

std::string Progress::add(const TrialResult& trial) {
  ++added_;
  auto [mean, trials] = count(trial);
  for (auto& entry : mean)
    entry.second = std::round(1000 * entry.second / static_cast<double>(trials)) / 1000;
  const auto rewards = format_rewards(trial.rewards);
  const bool is_plain = trial.model.empty() && is_among(trial.agent, "oracle candidate") && sums_.size() == 1;
  auto line = "[" + std::to_string(done()) + "/" + std::to_string(total_) + "] " + trial.task +
              (is_plain ? "" : " by " + label_of(trial.agent, trial.model)) + ": " + rewards +
              (rewards.empty() || trial.error_type.empty() ? "" : ", ") + trial.error_type + " in " +
              format_duration(trial.duration);
  if (trials > 0) line += "; mean " + (mean.empty() ? "0" : format_rewards(mean));
  if (done() >= total_) return line;
  const auto left = (Clock::now() - began_) / added_ * (total_ - done());
  const bool is_long = left > std::chrono::minutes{2};
  return line + "; about " +
         format_duration(is_long ? std::chrono::round<std::chrono::minutes>(left)
                                 : std::chrono::ceil<std::chrono::seconds>(left)) +
         " left";
}

}  // namespace sandboxctl::eval

std::string sandboxctl::format_rewards(const Rewards& rewards) {
  std::ostringstream text;
  for (const auto& [key, value] : rewards) {
    text << (text.tellp() > 0 ? " " : "") << (rewards.size() == 1 && key == "reward" ? "" : key + "=")
         << value;
  }
  return text.str();
}
