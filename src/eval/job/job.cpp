#include "eval/job/job.h"

#include <deque>
#include <set>
#include <sstream>

#include "base/rollback.h"
#include "base/sha256.h"
#include "eval/limits.h"
#include "eval/task/dataset.h"
#include "eval/task/task_file.h"
#include "eval/trial/trial.h"

namespace sandboxctl::eval {
namespace {

void require_approved(const OfferedTask& task, const TaskEnvironment& environment, const EvalTerms& terms) {
  for (const auto& service : environment.services) {
    const auto& image = service.image.reference;
    if (image.empty() ? !task.is_uploaded : terms.images.empty() || matches_any(terms.images, image))
      continue;
    fail(ErrorCode::permission_denied,
         printable("the task " + in_quotes(task.name) +
                   (image.empty() ? " was uploaded, and so may not build an image"
                                  : " names the image " + in_quotes(image) + ", which is not approved")),
         "the approved images are: " + join(terms.images, ", "));
  }
}

struct Planned {
  const ReadyTask* task;
  TrialResult names;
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

class JobRun {
 public:
  JobRun(const std::shared_ptr<const Manager::Context>& context, const EvalOptions& options,
         const std::vector<ReadyTask>& tasks, const Agent& agent, const JobFolder& folder, Slots& slots)
      : context_(context),
        options_(options),
        tasks_(tasks),
        agent_(agent),
        folder_(folder),
        slots_(slots),
        facts_{folder.id(),
               folder.started(),
               folder.path(),
               agent.name(),
               agent.digest(),
               options.timeout_multiplier,
               tasks.size() * options.attempts} {}

  JobResult run() {
    plan();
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
    std::set<std::string> done;
    for (const auto& trial : finished_trials(folder_.path())) {
      if (!is_infrastructure_failure(trial)) done.insert(trial.name);
    }
    std::set<std::string> names;
    for (std::size_t attempt = 1; attempt <= options_.attempts; ++attempt) {
      for (const auto& ready : tasks_) {
        auto name = trial_name(folder_.id(), ready.task.name, attempt, names);
        if (!done.contains(name))
          waiting_.push_back(
              {&ready, {.task = ready.task.name, .name = std::move(name), .attempt = attempt}});
      }
    }
    done_ = facts_.total - waiting_.size();
    std::vector<fs::path> folders;
    folders.reserve(tasks_.size());
    for (const auto& ready : tasks_) folders.push_back(ready.task.folder);
    folder_.write("config.json", harbor_job_config(facts_, options_, folders));
    emit((done_ > 0 ? "resuming " : "running ") + std::to_string(waiting_.size()) + " of " +
         std::to_string(facts_.total) + " trials locally, into " + folder_.path().string());
  }

  void emit(const std::string& message) const {
    folder_.log(message);
    context_->emit(EventLevel::progress, printable(message));
  }

  // On the caller's thread.
  void report() {
    while (done_ < facts_.total) {
      std::unique_lock lock{mutex_};
      changed_.wait(lock, alarm_.token(), [&] { return !ended_.empty(); });
      if (failure_) std::rethrow_exception(failure_);
      throw_if_cancelled(alarm_.token());
      const auto trial = std::move(ended_.front());
      ended_.pop_front();
      lock.unlock();
      emit(progress_line(trial, ++done_, facts_.total));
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
        ++next->names.retries;
        pause_for(std::chrono::seconds{std::min<std::size_t>(next->names.retries, 30)}, alarm_.token());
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
    const auto& name = planned.names.name;
    const auto place = folder_.path() / name;
    fs::remove_all(place);
    fs::create_directory(place);
    folder_.write(fs::path{name} / "config.json", harbor_trial_config(facts_, task, name));
    Trial trial{{.context = context_,
                 .terms = options_.terms,
                 .policy = *policy,
                 .images = images_,
                 .labels = {{"eval.job", folder_.path().filename()}, {"eval.trial", name}},
                 .timeout_multiplier = options_.timeout_multiplier,
                 .stop = alarm_.token()},
                task,
                agent_,
                place};
    const auto outcome = trial.run();
    // If it is the engine that has gone this throws, and the trials that are left wait for a resume.
    if (outcome.failure || !outcome.has_valid_reward()) context_->backend->find(name);
    if (outcome.failure && is_worth_retrying(outcome.failure->fault) &&
        planned.names.retries < options_.retries) {
      folder_.log(name + " runs again after: " + outcome.failure->what());
      return false;
    }
    auto result = summarise(planned.names, outcome);
    folder_.save(result, harbor_trial_result(facts_, task, digest, name, outcome));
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
  const Agent& agent_;
  const JobFolder& folder_;
  Slots& slots_;
  const JobFacts facts_;
  group::Images images_;
  Alarm alarm_{options_.stop};
  std::size_t done_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Planned> waiting_;
  std::deque<TrialResult> ended_;
  std::exception_ptr failure_;
};

[[noreturn]] void fail_with_all(const std::vector<Error>& refusals) {
  constexpr std::size_t max_named = 1000;
  const auto& first = refusals.front();
  if (refusals.size() == 1) fail(first.code(), first.what(), first.hint());
  auto text = std::to_string(refusals.size()) + " tasks are refused:";
  for (std::size_t at = 0; at < std::min(refusals.size(), max_named); ++at)
    text.append("\n  ").append(refusals[at].what()).append("\n    ").append(refusals[at].hint());
  fail(first.code(), text, "correct them, or leave them out with --exclude");
}

}  // namespace

std::vector<ReadyTask> read_tasks(const std::vector<OfferedTask>& offered, const EvalTerms& terms,
                                  bool is_for_oracle) {
  // Tasks with the same policy share its secrets, which may each cost a command.
  std::map<fs::path, std::shared_ptr<TrialPolicy>> policies;
  std::vector<ReadyTask> tasks;
  std::vector<Error> refusals;
  for (const auto& one : offered) {
    auto& policy = policies[one.policy ? one.policy->file : ""];
    if (!policy) policy = std::make_shared<TrialPolicy>(one.policy ? one.policy : terms.policy);
    try {
      auto task = read_task(
          one.folder,
          {policy->variables_for_tasks(one.is_uploaded ? Environment{} : terms.variables), is_for_oracle});
      require_approved(one, task.environment, terms);
      for (const auto& step : task.steps) {
        if (step.verifier_environment) require_approved(one, *step.verifier_environment, terms);
      }
      tasks.push_back({std::move(task), one.digest, policy});
    } catch (const Error& error) {
      refusals.push_back(error);
    }
  }
  if (!refusals.empty()) fail_with_all(refusals);
  return tasks;
}

void require_runnable(const Manager::Context& context, const std::vector<ReadyTask>& tasks,
                      const EvalTerms& terms) {
  auto& backend = *context.backend;
  const auto features = backend.features();
  const bool has_images = backend.images() != nullptr;
  if (has_images && !terms.registry.empty())
    backend.refuse("--registry", "leave it out, since this engine keeps the images that it builds");
  if (terms.quotas.pids != Quotas{}.pids && !features.limits_pids)
    backend.refuse("a quota of pids", "leave it out, and set podPidsLimit on the kubelets");
  for (const auto& ready : tasks) {
    const auto refuse_if = [&](bool is_asked, const std::string& what, const std::string& instead) {
      if (is_asked) backend.refuse(what + " of the task " + in_quotes(ready.task.name), instead);
    };
    const auto check = [&](const TaskEnvironment& environment) {
      for (const auto& service : environment.services) {
        refuse_if(!has_images && service.image.reference.empty() && terms.registry.empty(), "the Dockerfile",
                  "add --registry, or name an image of it as docker_image in task.toml");
      }
    };
    check(ready.task.environment);
    for (const auto& step : ready.task.steps) {
      if (step.verifier_environment) check(*step.verifier_environment);
      refuse_if(!has_images && terms.verifier != VerifierMode::task && !step.verifier_environment &&
                    step.artifacts.empty(),
                "the snapshot for the verifier",
                "name the task's artifacts, or leave the verifier to the task");
    }
  }
}

JobResult run_job(const std::shared_ptr<const Manager::Context>& context, const EvalOptions& options,
                  const std::vector<ReadyTask>& tasks, const Agent& agent, const JobFolder& folder,
                  Slots& slots) {
  return JobRun{context, options, tasks, agent, folder, slots}.run();
}

std::string progress_line(const TrialResult& trial, std::size_t done, std::size_t total) {
  const auto rewards = format_rewards(trial.rewards);
  return "[" + std::to_string(done) + "/" + std::to_string(total) + "] " + trial.task + ": " + rewards +
         (rewards.empty() || trial.error_type.empty() ? "" : ", ") + trial.error_type + " in " +
         format_duration(trial.duration);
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
