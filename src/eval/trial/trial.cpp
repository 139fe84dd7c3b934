#include "eval/trial/trial.h"

#include <fcntl.h>

#include "eval/limits.h"

namespace sandboxctl::eval {

Trial::Trial(Venue venue, const Task& task, const Agent& agent, fs::path folder)
    : task_(task),
      agent_(agent),
      folder_(std::move(folder)),
      log_(open_file(folder_ / "trial.log", O_WRONLY | O_APPEND | O_CREAT, 0644)),
      cancel_(venue.stop),
      alarm_(cancel_, venue.terms.quotas.time),
      venue_(std::move(venue)) {
  auto host = std::make_shared<Manager::Host>(*venue_.host);
  host->tell = [this](EventLevel level, std::string_view message) {
    if (level != EventLevel::bars && !message.empty()) log(message);
  };
  venue_.host = std::move(host);
  venue_.task = task.folder;
  venue_.audit_file = folder_ / "gateway.jsonl";
  venue_.stop = alarm_.token();
  venue_.on_disk_excess = [this](std::uint64_t limit) {
    exceeded_disk_ = limit;
    alarm_.stop();
  };
}

void Trial::log(std::string_view message) const {
  const auto line = utc_now() + " " + printable(message) + "\n";
  std::ignore = ::write(log_.get(), line.data(), line.size());
}

TrialOutcome Trial::run() {
  const auto began = Clock::now();
  outcome_.whole.started = utc_now();
  try {
    set_up();
    for (const auto& step : task_.steps) {
      auto& outcome = outcome_.steps.emplace_back(StepOutcome{step.name});
      run_step(step, outcome);
      if (!lets_next_step_run(step, outcome)) break;
    }
    outcome_.rewards = rewards_of_steps(task_, outcome_.steps);
    if (!task_.has_steps()) outcome_.failure = outcome_.steps.front().failure;
    save_service_logs();
  } catch (const std::exception&) {
    heed(cancel_);
    if (exceeded_disk_ > 0) {
      outcome_.failure.emplace(Fault::disk_limit,
                               "it was stopped for writing over " + format_size(exceeded_disk_));
    } else if (alarm_.has_rung()) {
      outcome_.failure.emplace(
          Fault::time_limit,
          "it was stopped after " + format_duration(venue_.terms.quotas.time.value_or(Duration{})));
    } else {
      outcome_.failure = current_failure();
    }
    salvage();
  }
  // A failure that a cancellation has caused is no result.
  heed(cancel_);
  outcome_.whole.finished = utc_now();
  outcome_.duration = std::chrono::ceil<Duration>(Clock::now() - began);
  return outcome_;
}

void Trial::set_up() {
  Stage::Options options{.ledger = path_of(ledger_.get())};
  for (const auto& step : task_.steps) {
    if (step.agent.reach) options.reaches.push_back(*step.agent.reach);
    if (step.verifier.reach && !step.verifier_setting) options.reaches.push_back(*step.verifier.reach);
  }
  {
    const Timed timed{outcome_.starting};
    stage_ = std::make_unique<Stage>(venue_, task_.setting, std::move(options));
  }
  auto& main = stage_->main();
  if (task_.setting.healthcheck) main.await_health(*task_.setting.healthcheck, Fault::healthcheck);
  const Timed timed{outcome_.installing};
  agent_.install(venue_, main, task_.steps.front().agent.user);
}

fs::path Trial::folder_of(const Step& step) const {
  return step.name.empty() ? folder_ : folder_ / "steps" / step.name;
}

void Trial::run_step(const Step& step, StepOutcome& outcome) {
  try {
    for (const auto* name : {"agent", "verifier"}) fs::create_directories(folder_of(step) / name);
    if (task_.has_steps()) prepare_step(step);
    solve(step, outcome);
    const auto mode = verifier_mode(step);
    Artifacts artifacts{venue_, step, folder_of(step) / "artifacts"};
    artifacts.collect(*stage_, mode == "separate" && &step == &task_.steps.back());
    const Timed timed{outcome.grading};
    outcome.verifier = mode;
    outcome.rewards = grade(step, mode == "shared" ? *stage_ : verifier_stage(step, artifacts));
  } catch (const std::exception&) {
    heed(venue_.stop);
    const auto failure = current_failure();
    log(failure.what());
    if (!outcome.failure) outcome.failure = failure;
  }
  heed(venue_.stop);
}

void Trial::prepare_step(const Step& step) {
  verifier_.reset();
  auto& main = stage_->main();
  if (&step != &task_.steps.front()) {
    for (const auto* folder : {agent_logs, verifier_logs}) main.empty_folder(folder);
    if (outcome_.steps.end()[-2].verifier == "shared") main.empty_folder("/tests");
  }
  stage_->set_reach(std::nullopt);
  if (!step.workdir.empty()) main.put_into(main.workdir, venue_.bundle(step.workdir).stream());
  if (!step.workdir.empty() && exists(step.workdir / "setup.sh")) {
    const auto result = main.run({"bash", main.absolute("setup.sh")},
                                 {.timeout = std::nullopt, .user = step.agent.user, .max_output = 2 * KiB});
    if (!result.ok())
      throw Failure{Fault::runtime, "setup.sh ended with status " + std::to_string(result.exit_code) + "\n" +
                                        result.out + result.err};
  }
  if (step.healthcheck) main.await_health(*step.healthcheck, Fault::healthcheck, step.agent.user);
}

// One that fails or times out is still graded.
void Trial::solve(const Step& step, StepOutcome& outcome) {
  stage_->set_reach(step.agent.reach);
  try {
    const Timed timed{outcome.solving};
    agent_.solve(venue_, stage_->main(), task_.setting, step);
    stage_->require_sidecars();
  } catch (const std::exception&) {
    outcome.failure = current_failure();
    log(outcome.failure->what());
  }
  stage_->check_disk();
  save_agent_logs(folder_of(step));
}

std::string Trial::verifier_mode(const Step& step) const {
  if (step.verifier_setting) return "separate";
  if (venue_.terms.verifier == VerifierMode::task) return "shared";
  return step.artifacts.empty() ? "snapshot" : "separate";
}

Stage& Trial::verifier_stage(const Step& step, const Artifacts& artifacts) {
  const bool is_last = &step == &task_.steps.back();
  const auto& setting = step.verifier_setting ? *step.verifier_setting : task_.setting;
  Stage::Options options{.ledger = path_of(verifier_ledger_.get())};
  if (step.verifier.reach) options.reaches.push_back(*step.verifier.reach);
  const auto drop_candidate = [&] {
    if (!is_last) return;
    save_service_logs();
    stage_.reset();
  };
  if (verifier_mode(step) == "separate") {
    drop_candidate();
    verifier_ = std::make_unique<Stage>(venue_, setting, std::move(options));
    artifacts.hand_to(verifier_->main());
    return *verifier_;
  }

  options.snapshot = stage_->main().snapshot();
  // Tests that were written for the candidate's container expect its sidecars, with all that they hold.
  if (setting.services.size() > 1) {
    options.beside = stage_.get();
    options.runs_entrypoint = is_last;
    if (is_last) stage_->main().run({"sh", "-c", "kill -KILL -1"}, {.user = "0"});
  }
  const bool is_alone = options.beside == nullptr;
  verifier_ = std::make_unique<Stage>(venue_, setting, std::move(options));
  if (is_alone) drop_candidate();
  for (const auto* folder : {verifier_logs, "/tests"}) verifier_->main().empty_folder(folder);
  if (setting.healthcheck) verifier_->main().await_health(*setting.healthcheck, Fault::healthcheck);
  return *verifier_;
}

Rewards Trial::grade(const Step& step, Stage& stage) {
  auto& main = stage.main();
  stage.set_reach(step.verifier.reach);
  main.make_folder(verifier_logs);
  for (const auto* name : {"/reward.json", "/reward.txt", "/test-stdout.txt"})
    main.remove(verifier_logs + std::string{name});
  try {
    for (const auto& tests : step.tests) main.put("/tests", venue_.bundle(tests).stream());
    if (step.tests.empty()) main.run({"chmod", "+x", "/tests/test.sh"}, {.user = "0"});
  } catch (const std::exception&) {
    throw current_failure(Fault::add_tests);
  }

  auto phase = step.verifier;
  const auto timeout = venue_.scaled(phase.timeout.value_or(Duration{}));
  phase.timeout = timeout;
  const auto result =
      main.run_logged("/tests/test.sh", phase, std::string{verifier_logs} + "/test-stdout.txt");
  const auto logs = folder_of(step) / "verifier";
  try {
    Allowance allowance{venue_.terms.quotas.output, limits::files};
    main.fetch(verifier_logs, logs, allowance);
  } catch (const std::exception&) {
    if (result.outcome != Outcome::timed_out) throw current_failure(Fault::download_verifier_logs);
  }
  if (result.outcome == Outcome::timed_out)
    throw Failure{Fault::verifier_timeout, "the verifier was stopped after " + format_duration(timeout)};
  return read_rewards(logs);
}

void Trial::save_agent_logs(const fs::path& folder) try {
  Allowance allowance{venue_.terms.quotas.output, limits::files};
  stage_->main().fetch(agent_logs, folder / "agent", allowance);
} catch (const std::exception& error) {
  log(std::string{"cannot take the logs of the agent: "} + error.what());
}

void Trial::save_service_logs() {
  if (!stage_) return;
  for (const auto& container : stage_->containers()) {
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
void Trial::salvage() {
  verifier_.reset();
  if (!stage_) return;
  const Alarm alarm{cancel_, std::chrono::seconds{exceeded_disk_ > 0 ? 1 : 30}};
  stage_->set_stop(alarm.token());
  const auto& step = task_.steps.at(std::max<std::size_t>(outcome_.steps.size(), 1) - 1);
  if (std::error_code missing; is_empty(folder_of(step) / "agent", missing) || missing)
    save_agent_logs(folder_of(step));
  save_service_logs();
  stage_.reset();
}

}  // namespace sandboxctl::eval
