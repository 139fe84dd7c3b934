#pragma once

#include <sandboxctl/episode.h>

#include "eval/job/ready_tasks.h"
#include "eval/trial/trial.h"

namespace sandboxctl::eval {

/// All episodes that come from one Manager::open_task share this.
struct OpenedTask {
  /// Throws UsageError.
  OpenedTask(std::shared_ptr<const Manager::Context> its_context, EpisodeOptions given);

  const std::shared_ptr<const Manager::Context> context;
  const EpisodeOptions options;
  const ReadyTask ready;
  const Agent nop;
  group::Images images;
};

struct SavedState;

/// This is one set of containers of an episode, with their logs.
class Rollout {
 public:
  /// Starts from a saved state, or else sets the task up. `its_earlier` has the outcomes of the steps before.
  Rollout(std::shared_ptr<OpenedTask> task, const SavedState* saved, std::vector<StepOutcome> its_earlier,
          const std::stop_token& stop);
  Rollout(const Rollout&) = delete;
  Rollout& operator=(const Rollout&) = delete;
  ~Rollout() = default;

  [[nodiscard]] const Step& step() const { return task_->ready.task.steps.at(earlier.size()); }
  [[nodiscard]] TaskGroup& group() const;
  /// Gives the containers what the current step begins with.
  void begin_step(const std::stop_token& stop);
  /// Afterwards the containers hold the tests.
  TrialOutcome grade(const std::stop_token& stop);
  Spent measure() { return trial_.measure(); }
  void restart_clock() { trial_.restart_clock(); }
  void stop_containers() { trial_.stop_containers(); }
  [[nodiscard]] std::string name() const { return logs_.path.filename(); }

  std::vector<StepOutcome> earlier;

 private:
  // The logs go after the containers, unless they are of a grade and the caller wants them.
  struct Logs {
    explicit Logs(const OpenedTask& task);
    Logs(const Logs&) = delete;
    Logs& operator=(const Logs&) = delete;
    ~Logs();

    fs::path path;
    bool is_kept = false;
  };

  void run_until_stopped(const std::function<void()>& work, const std::stop_token& stop);

  std::shared_ptr<OpenedTask> task_;
  Logs logs_;
  std::stop_source stop_;
  Trial trial_;
};

/// A saved state keeps its rollout, in whose sandboxes' folders it lies.
struct SavedState {
  explicit SavedState(std::shared_ptr<Rollout> its_source)
      : source(std::move(its_source)),
        earlier(source->earlier),
        spent(source->measure()),
        checkpoint(source->group()) {}

  std::shared_ptr<Rollout> source;
  std::vector<StepOutcome> earlier;
  Spent spent;
  group::Checkpoint checkpoint;
};

}  // namespace sandboxctl::eval
