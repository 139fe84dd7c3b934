#pragma once

#include "eval/agent/agent.h"
#include "eval/model/recorder.h"
#include "eval/trial/artifacts.h"
#include "eval/trial/outcome.h"
#include "policy/audit.h"

namespace sandboxctl::eval {

/// A fork of a trial goes on with what that has spent of its quotas.
struct Spent {
  Duration time{};
  /// This is the limit of disk that it has exceeded, or else zero.
  std::uint64_t exceeded_disk = 0;
};

/// A trial is one attempt at one task. Its containers stay until it is destroyed, so that its result can be
/// saved first.
class Trial {
 public:
  /// Logs go into `folder`, which must exist. The constructor sets the event handler, task folder, audit file
  /// and disk handlers of `trial`.
  Trial(TrialContext trial, const Task& task, const Agent& agent, fs::path folder, Budget budget = {});
  ~Trial();

  /// Throws only Cancelled, and no_space if the host's disk is full.
  TrialOutcome run();

  // An episode calls the rest in place of `run`, and acts in the group between them.
  /// Starts the containers for a step, from a checkpoint if there is one. Throws Failure.
  void start_for_caller(const Step& step, const group::Checkpoint* checkpoint, Spent spent);
  /// Gives the containers the files and the network of a step. Throws Failure.
  void begin_step(const Step& step);
  /// Grades the step that comes after `earlier`. It throws as `run` does.
  TrialOutcome grade_step(std::vector<StepOutcome> earlier);
  Spent measure();
  /// The time since start_for_caller() then counts against no quota.
  void restart_clock() { began_ = Clock::now() - inherited_.time; }
  /// Gives null once the containers have gone.
  [[nodiscard]] TaskGroup* group() const { return group_.get(); }
  /// Ends all containers, and leaves their checkpoints.
  void stop_containers();

 private:
  void log(std::string_view message) const;
  void drop_group();
  TrialOutcome conclude(const std::function<void()>& run_steps);
  void set_up(TaskGroup::Options options);
  bool run_step(const Step& step, bool prepares);
  void solve_and_grade(const Step& step, StepOutcome& outcome);
  void prepare_step(const Step& step);
  void solve(const Step& step, StepOutcome& outcome);
  void run_agent(const Step& step);
  void end_turn();
  void save_trajectory(const fs::path& folder);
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
  /// These files count the requests to the model from the candidate's containers and from separate verifiers.
  const UniqueFd request_count_ = make_memory_file(), verifier_request_count_ = make_memory_file();
  const std::stop_token cancel_;
  Alarm alarm_;
  /// This is zero until the disk limit is exceeded, and then holds that limit.
  std::atomic<std::uint64_t> exceeded_disk_ = 0;
  Spent inherited_;
  bool has_filled_host_ = false, is_for_caller_ = false;
  /// The candidate has run, and the containers in use have its processes, its files or its artifacts.
  bool is_exposed_ = false;
  TrialContext trial_;
  Recorder recorder_;
  /// That of the latest turn waits here for the agent's logs.
  std::unique_ptr<Trajectory> trajectory_;
  Clock::time_point began_ = Clock::now();
  TrialOutcome outcome_;
  std::optional<policy::AuditReader> audit_;
  std::optional<Failure> model_outage_;
  std::unique_ptr<TaskGroup> stopped_group_, group_, verifier_;
};

}  // namespace sandboxctl::eval
