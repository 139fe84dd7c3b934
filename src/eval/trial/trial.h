#pragma once

#include "eval/trial/agent.h"
#include "eval/trial/artifacts.h"
#include "eval/trial/outcome.h"
#include "policy/audit.h"

namespace sandboxctl::eval {

/// A trial is one attempt at one task. Its containers stay until it is destroyed, so that its result can be
/// saved first.
class Trial {
 public:
  /// Logs go into `folder`, which must exist. The constructor sets the event handler, task folder, audit file
  /// and disk handler of `trial`.
  Trial(TrialContext trial, const Task& task, const Agent& agent, fs::path folder);

  /// Throws only Cancelled.
  TrialOutcome run();

 private:
  void log(std::string_view message) const;
  void set_up();
  void run_step(const Step& step, StepOutcome& outcome);
  void prepare_step(const Step& step);
  void solve(const Step& step, StepOutcome& outcome);
  [[nodiscard]] std::string verifier_mode(const Step& step) const;
  TaskGroup& verifier_group(const Step& step, const Artifacts& artifacts);
  Rewards grade(const Step& step, TaskGroup& group);
  [[nodiscard]] fs::path folder_of(const Step& step) const;
  void save_agent_logs(const fs::path& folder);
  void save_service_logs(TaskGroup* group);
  void save_logs_after_failure();
  void note_model_outage(const StepOutcome& outcome);
  // These two look at the exception that is being handled.
  Failure attribute_failure();
  bool may_be_candidates_doing();

  const Task& task_;
  const Agent& agent_;
  const fs::path folder_;
  const UniqueFd log_;
  /// These files count the requests to the model from the candidate's containers and from separate verifiers.
  const UniqueFd request_count_ = make_memory_file(), verifier_request_count_ = make_memory_file();
  const std::stop_token cancel_;
  Alarm alarm_;
  /// This is zero until the disk limit is exceeded, and then holds that limit.
  std::atomic<std::uint64_t> exceeded_disk_ = 0;
  /// The candidate has run, and the containers in use have its processes, its files or its artifacts.
  bool is_exposed_ = false;
  TrialContext trial_;
  TrialOutcome outcome_;
  std::optional<policy::AuditReader> audit_;
  std::optional<Failure> model_outage_;
  std::unique_ptr<TaskGroup> group_, verifier_;
};

}  // namespace sandboxctl::eval
