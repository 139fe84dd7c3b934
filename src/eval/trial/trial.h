#pragma once

#include "eval/trial/agent.h"
#include "eval/trial/artifacts.h"
#include "eval/trial/outcome.h"

namespace sandboxctl::eval {

/// One attempt at one task. Its containers stay until it goes, so that its result can be saved first.
class Trial {
 public:
  /// It writes its logs into `folder`, which exists. The venue's host, audit file and disk handler are set
  /// here.
  Trial(Venue venue, const Task& task, const Agent& agent, fs::path folder);

  /// Throws only Cancelled.
  TrialOutcome run();

 private:
  void log(std::string_view message) const;
  void set_up();
  void run_step(const Step& step, StepOutcome& outcome);
  void prepare_step(const Step& step);
  void solve(const Step& step, StepOutcome& outcome);
  [[nodiscard]] std::string verifier_mode(const Step& step) const;
  Stage& verifier_stage(const Step& step, const Artifacts& artifacts);
  Rewards grade(const Step& step, Stage& stage);
  [[nodiscard]] fs::path folder_of(const Step& step) const;
  void save_agent_logs(const fs::path& folder);
  void save_service_logs();
  void salvage();

  const Task& task_;
  const Agent& agent_;
  const fs::path folder_;
  const UniqueFd log_;
  /// Each counts the requests to the model: of the candidate's containers, and of separate verifiers.
  const UniqueFd ledger_ = make_memory_file(), verifier_ledger_ = make_memory_file();
  const std::stop_token cancel_;
  Alarm alarm_;
  /// The limit, once it is passed.
  std::atomic<std::uint64_t> exceeded_disk_ = 0;
  Venue venue_;
  TrialOutcome outcome_;
  std::unique_ptr<Stage> stage_, verifier_;
};

}  // namespace sandboxctl::eval
