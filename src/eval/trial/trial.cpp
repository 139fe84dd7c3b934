#include "eval/trial/trial.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/folder.h"
#include "base/rollback.h"
#include "eval/model/trajectory.h"

namespace sandboxctl::eval {

Trial::Trial(TrialContext trial, const Task& task, const Agent& agent, fs::path folder, Budget budget)
    : task_(task),
      agent_(agent),
      folder_(std::move(folder)),
      cancel_(trial.stop),
      alarm_(cancel_),
      trial_(std::move(trial)),
      recorder_(trial_.terms, budget, agent.model, trial_.policy.model().has_value()) {
  auto context = std::make_shared<Manager::Context>(*trial_.context);
  // An episode's caller may keep a handle with this context for longer than the trial lasts.
  const auto file =
      std::make_shared<UniqueFd>(open_file(folder_ / "trial.log", O_WRONLY | O_APPEND | O_CREAT, 0644));
  context->emit = [file](EventLevel level, std::string_view message) {
    if (level == EventLevel::bars || message.empty()) return;
    const auto line = utc_now() + " " + printable(message) + "\n";
    std::ignore = ::write(file->get(), line.data(), line.size());
  };
  trial_.context = std::move(context);
  trial_.task = task.folder;
  trial_.audit_file = folder_ / "gateway.jsonl";
  trial_.stop = alarm_.token();
  trial_.on_disk_excess = [this](std::uint64_t limit) {
    exceeded_disk_ = limit;
    alarm_.stop();
  };
  trial_.on_full_disk = [this] { has_filled_host_ = true; };
  outcome_.whole.started = utc_now();
}

Trial::~Trial() = default;

void Trial::log(std::string_view message) const { trial_.context->emit(EventLevel::warning, message); }

TrialOutcome Trial::run() {
  return conclude([this] {
    set_up({});
    for (const auto& step : task_.steps) {
      if (!run_step(step, task_.has_steps())) break;
    }
  });
}

void Trial::start_for_caller(const Step& step, const group::Checkpoint* checkpoint, Spent spent) {
  is_for_caller_ = true;
  inherited_ = spent;
  set_up({.outside_user = step.agent.user, .checkpoint = checkpoint});
  if (checkpoint != nullptr) group_->set_network_mode(step.agent.network_mode);
  restart_clock();
}

Spent Trial::measure() {
  if (group_) group_->check_disk({});
  return {std::chrono::ceil<Duration>(Clock::now() - began_),
          std::max(exceeded_disk_.load(), inherited_.exceeded_disk)};
}

void Trial::begin_step(const Step& step) {
  if (task_.has_steps()) prepare_step(step);
  group_->require_sidecars();
  group_->set_network_mode(step.agent.network_mode);
}

TrialOutcome Trial::grade_step(std::vector<StepOutcome> earlier) {
  outcome_.steps = std::move(earlier);
  is_exposed_ = true;
  if (inherited_.exceeded_disk > 0) trial_.on_disk_excess(inherited_.exceeded_disk);
  return conclude([this] { run_step(task_.steps.at(outcome_.steps.size()), false); });
}

void Trial::stop_containers() {
  verifier_.reset();
  if (group_) drop_group();
}

// A caller's checkpoints lie in the folders of the group's sandboxes.
void Trial::drop_group() {
  if (is_for_caller_) {
    for (auto& container : group_->containers())
      trial_.context->clean_up([&] { container.stop_container(); });
    stopped_group_ = std::move(group_);
  }
  group_.reset();
}

TrialOutcome Trial::conclude(const std::function<void()>& run_steps) {
  auto time_left = trial_.terms.quotas.time;
  if (time_left) *time_left -= std::chrono::floor<Duration>(Clock::now() - began_);
  const bool is_late = time_left && time_left->count() <= 0;
  const Alarm deadline{{}, is_late ? std::nullopt : time_left};
  const std::stop_callback at_deadline{deadline.token(), [this] { alarm_.stop(); }};
  if (is_late) alarm_.stop();
  try {
    throw_if_cancelled(trial_.stop);
    run_steps();
    outcome_.rewards = rewards_of_steps(task_, outcome_.steps);
    if (!task_.has_steps()) outcome_.failure = outcome_.steps.front().failure;
    save_service_logs(group_.get());
  } catch (const std::exception&) {
    throw_if_cancelled(cancel_);
    if (exceeded_disk_ > 0) {
      outcome_.failure.emplace(Fault::disk_limit,
                               "it was stopped for writing over " + format_size(exceeded_disk_));
    } else if (is_late || deadline.has_timed_out()) {
      outcome_.failure.emplace(
          Fault::time_limit,
          "it was stopped after " + format_duration(trial_.terms.quotas.time.value_or(Duration{})));
    } else {
      outcome_.failure = current_failure();
    }
    save_logs_after_failure();
  }
  // A failure that a cancellation has caused is no result.
  throw_if_cancelled(cancel_);
  // Nor is one that the host's disk has caused.
  if (has_filled_host_ || (!outcome_.has_valid_reward() && fs::space(folder_).available < 1 * MiB))
    fail_errno("write to " + folder_.string(), ENOSPC);
  outcome_.whole.finished = utc_now();
  outcome_.duration = std::chrono::ceil<Duration>(Clock::now() - began_);
  return outcome_;
}

void Trial::set_up(TaskGroup::Options options) {
  options.request_count = path_of(request_count_.get());
  options.on_failure = [this](TaskGroup& group) { save_service_logs(&group); };
  options.mounts = agent_.mounts();
  options.login = agent_.login;
  options.model_observer = &recorder_;
  for (const auto& step : task_.steps) {
    if (step.agent.network_mode) options.network_modes.push_back(*step.agent.network_mode);
    if (step.verifier.network_mode && !step.verifier_environment)
      options.network_modes.push_back(*step.verifier.network_mode);
  }
  {
    const Timed timed{outcome_.starting};
    group_ = std::make_unique<TaskGroup>(trial_, task_.environment, std::move(options));
  }
  auto& main = group_->main();
  require_health(main, task_.environment.healthcheck);
  const Timed timed{outcome_.installing};
  agent_.install(main, task_.steps.front().agent.user);
}

fs::path Trial::folder_of(const Step& step) const {
  return step.name.empty() ? folder_ : folder_ / "steps" / step.name;
}

// This says whether the next step may run.
bool Trial::run_step(const Step& step, bool prepares) {
  auto& outcome = outcome_.steps.emplace_back(StepOutcome{step.name});
  try {
    for (const auto* name : {"agent", "verifier"}) fs::create_directories(folder_of(step) / name);
    if (prepares) prepare_step(step);
    solve_and_grade(step, outcome);
  } catch (const std::exception&) {
    throw_if_cancelled(trial_.stop);
    const auto failure = attribute_failure();
    log(failure.what());
    if (!outcome.failure) outcome.failure = failure;
  }
  throw_if_cancelled(trial_.stop);
  note_model_outage(outcome);
  if (model_outage_) throw Failure{*model_outage_};
  return lets_next_step_run(step, outcome);
}

void Trial::solve_and_grade(const Step& step, StepOutcome& outcome) {
  if (!is_exposed_) {
    agent_.require_runtime(group_->main(), step.agent.user);
    group_->require_sidecars();
  }
  solve(step, outcome);
  note_model_outage(outcome);
  if (model_outage_) return;
  const auto mode = verifier_mode(step);
  Artifacts artifacts{trial_, step, folder_of(step) / "artifacts"};
  artifacts.collect(*group_, mode == "separate" && &step == &task_.steps.back());
  const Timed timed{outcome.grading};
  outcome.verifier = mode;
  outcome.rewards = grade(step, mode == "shared" ? *group_ : verifier_group(step, artifacts));
}

void Trial::prepare_step(const Step& step) {
  verifier_.reset();
  auto& main = group_->main();
  if (&step != &task_.steps.front()) {
    for (const auto* folder : {agent_logs, verifier_logs}) main.empty_folder(folder);
    if (verifier_mode(*std::prev(&step)) == "shared") main.empty_folder("/tests");
  }
  group_->set_network_mode(std::nullopt);
  if (!step.workdir.empty()) main.put_into(main.workdir, trial_.bundle(step.workdir).stream());
  if (!step.workdir.empty() && exists(step.workdir / "setup.sh")) {
    const auto result = main.run({"bash", main.absolute("setup.sh")},
                                 {.timeout = std::nullopt, .user = step.agent.user, .max_output = 2 * KiB});
    if (!result.ok())
      throw Failure{Fault::runtime, "setup.sh ended with status " + std::to_string(result.exit_code) + "\n" +
                                        result.text(Stream::out) + result.text(Stream::err)};
  }
  require_health(main, step.healthcheck, step.agent.user);
}

// One that fails or times out is still graded.
void Trial::solve(const Step& step, StepOutcome& outcome) {
  group_->set_network_mode(step.agent.network_mode);
  const auto note_failure_of = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception&) {
      outcome.failure = attribute_failure();
      log(outcome.failure->what());
    }
  };
  is_exposed_ = true;
  recorder_.begin_turn();
  note_failure_of([&] {
    const Timed timed{outcome.solving};
    run_agent(step);
  });
  end_turn();
  note_failure_of([&] { group_->require_sidecars(); });
  group_->check_disk(trial_.stop);
  save_agent_logs(folder_of(step));
}

void Trial::end_turn() {
  auto trajectory = recorder_.end_turn();
  if (!trajectory) return;
  trajectory_ = std::move(trajectory);
  outcome_.steps.back().usage = recorder_.usage();
}

void Trial::run_agent(const Step& step) {
  Alarm alarm{trial_.stop};
  const std::stop_callback on_exhaustion{recorder_.exhaustion(), [&] { alarm.stop(); }};
  auto& main = group_->main();
  main.stop = alarm.token();
  const Rollback restore{[&] { main.stop = trial_.stop; }};
  try {
    agent_.solve(trial_, main, task_.environment, step);
  } catch (const std::exception&) {
    if (trial_.stop.stop_requested() || !recorder_.exhaustion().stop_requested()) throw;
  }
  if (recorder_.exhaustion().stop_requested())
    throw Failure{Fault::budget, recorder_.reason_for_exhaustion()};
}

// The agent's logs lie in the same folder, and must not pass for what the gateway has seen.
void Trial::save_trajectory(const fs::path& folder) {
  const auto trajectory = std::move(trajectory_);
  if (!trajectory || trajectory->is_empty()) return;
  const auto file = folder / "agent/trajectory.json";
  const auto agents_own = fs::path{file}.replace_filename("trajectory.agent.json");
  if (exists(symlink_status(file))) {
    remove_tree(agents_own);
    rename(file, agents_own);
  }
  wire::Json agent{{"name", agent_.name}, {"version", agent_.version}};
  if (!agent_.model.empty()) agent["model_name"] = agent_.model;
  write_result_file(file, wire::dump(trajectory->to_atif(folder_.filename(), std::move(agent))));
}

// A failure of the infrastructure is left out of the mean, so a candidate would gain by causing one.
Failure Trial::attribute_failure() {
  auto failure = current_failure();
  if (is_exposed_ && is_of_infrastructure(failure.fault) && may_be_candidates_doing())
    failure.fault = Fault::environment_broken;
  return failure;
}

bool Trial::may_be_candidates_doing() try { throw; } catch (const EngineError&) {
  return false;
} catch (const SandboxError&) {
  const auto& group = verifier_ ? verifier_ : group_;
  return group && trial_.context->backend->may_have_ended_itself(group->main().id());
} catch (const std::exception&) {
  return true;
}

// A phase that had an answer after a failure has got over it. An outage does not excuse a broken environment.
void Trial::note_model_outage(const StepOutcome& outcome) {
  if (outcome.failure && outcome.failure->fault == Fault::environment_broken) return;
  if (!audit_ && !fs::exists(trial_.audit_file)) return;
  if (!audit_) audit_.emplace(trial_.audit_file);
  std::string last_failure;
  audit_->read_on([&](const AuditEntry& entry) {
    if (entry.rule == policy::inference_rule && entry.subject.starts_with("POST "))
      last_failure = entry.reason;
  });
  if (!last_failure.empty())
    model_outage_.emplace(Fault::model_unavailable, "the last request failed: " + last_failure);
}

std::string Trial::verifier_mode(const Step& step) const {
  if (step.verifier_environment) return "separate";
  if (trial_.terms.verifier == VerifierMode::task) return "shared";
  return step.artifacts.empty() ? "snapshot" : "separate";
}

TaskGroup& Trial::verifier_group(const Step& step, const Artifacts& artifacts) {
  const bool is_last = &step == &task_.steps.back();
  const auto& environment = step.verifier_environment ? *step.verifier_environment : task_.environment;
  TaskGroup::Options options{.request_count = path_of(verifier_request_count_.get())};
  if (step.verifier.network_mode) options.network_modes.push_back(*step.verifier.network_mode);
  const auto drop_candidate = [&] {
    if (!is_last) return;
    save_service_logs(group_.get());
    drop_group();
  };
  if (verifier_mode(step) == "separate") {
    drop_candidate();
    is_exposed_ = false;
    verifier_ = std::make_unique<TaskGroup>(trial_, environment, std::move(options));
    is_exposed_ = true;
    artifacts.copy_to(verifier_->main());
    return *verifier_;
  }

  options.snapshot = group_->main().snapshot();
  // Tests that were written for the candidate's container expect its sidecars, with all that they hold.
  if (environment.services.size() > 1) {
    options.beside = group_.get();
    options.runs_entrypoint = is_last;
    if (is_last) group_->main().run({"sh", "-c", "kill -KILL -1"}, {.user = "0"});
  }
  const bool is_alone = options.beside == nullptr;
  verifier_ = std::make_unique<TaskGroup>(trial_, environment, std::move(options));
  if (is_alone) drop_candidate();
  for (const auto* folder : {verifier_logs, "/tests"}) verifier_->main().empty_folder(folder);
  require_health(verifier_->main(), environment.healthcheck);
  return *verifier_;
}

Rewards Trial::grade(const Step& step, TaskGroup& group) {
  auto& main = group.main();
  group.set_network_mode(step.verifier.network_mode);
  main.make_folder(verifier_logs);
  for (const auto* name : {"/reward.json", "/reward.txt", "/test-stdout.txt"})
    main.remove(verifier_logs + std::string{name});
  try {
    for (const auto& tests : step.tests) main.put("/tests", trial_.bundle(tests).stream());
    if (step.tests.empty()) main.run({"chmod", "+x", "/tests/test.sh"}, {.user = "0"});
  } catch (const std::exception&) {
    throw current_failure(Fault::add_tests);
  }

  auto phase = step.verifier;
  const auto timeout = trial_.scaled(phase.timeout.value_or(Duration{}));
  phase.timeout = timeout;
  const auto result =
      run_logged(main, "/tests/test.sh", phase, std::string{verifier_logs} + "/test-stdout.txt");
  const auto logs = folder_of(step) / "verifier";
  try {
    auto allowance = trial_.allowance();
    download(main, verifier_logs, logs, allowance);
  } catch (const std::exception&) {
    if (result.outcome != Outcome::timed_out) throw current_failure(Fault::download_verifier_logs);
  }
  if (result.outcome == Outcome::timed_out)
    throw Failure{Fault::verifier_timeout, "the verifier was stopped after " + format_duration(timeout)};
  // A verifier that could not start has not written that file.
  if (!result.ok() && !exists(logs / "test-stdout.txt"))
    write_result_file(logs / "test-stdout.txt", result.text(Stream::err));
  return read_rewards(logs);
}

void Trial::save_agent_logs(const fs::path& folder) {
  auto allowance = trial_.allowance();
  try {
    download(group_->main(), agent_logs, folder / "agent", allowance);
  } catch (const std::exception& error) {
    log(std::string{"cannot take the logs of the agent: "} + error.what());
  }
  try {
    save_trajectory(folder);
  } catch (const std::exception&) {
    const auto error = current_error();
    has_filled_host_ = has_filled_host_ || error.code() == ErrorCode::no_space;
    log(std::string{"cannot save the trajectory: "} + error.what());
  }
}

void Trial::save_service_logs(TaskGroup* group) {
  if (group == nullptr) return;
  for (const auto& container : group->containers()) {
    try {
      const auto output = container.output();
      if (output.empty()) continue;
      fs::create_directories(folder_ / "services");
      write_result_file(folder_ / "services" / (container.service.name + ".log"), output);
    } catch (const Error& error) {
      log("cannot take the output of " + container.service.name + ": " + error.what());
    }
  }
}

// One that is over its disk may still be writing, so it gets only a moment.
void Trial::save_logs_after_failure() {
  verifier_.reset();
  if (!group_) return;
  const Alarm alarm{cancel_, std::chrono::seconds{exceeded_disk_ > 0 ? 1 : 30}};
  group_->set_stop(alarm.token());
  const auto& step = task_.steps.at(std::max<std::size_t>(outcome_.steps.size(), 1) - 1);
  end_turn();
  if (std::error_code missing; is_empty(folder_of(step) / "agent", missing) || missing)
    save_agent_logs(folder_of(step));
  save_service_logs(group_.get());
  drop_group();
}

}  // namespace sandboxctl::eval
