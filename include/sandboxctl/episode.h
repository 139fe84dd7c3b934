#pragma once

#include <memory>

#include <sandboxctl/eval.h>
#include <sandboxctl/sandbox.h>

namespace sandboxctl {

struct EpisodeOptions {
  /// A task's folder.
  std::filesystem::path task{};
  EvalTerms terms{};
  /// Scales the timeouts of the task's start and of its verifier.
  double timeout_multiplier = 1;
  /// Each grade leaves a trial's logs in this folder, under TrialResult::name. With none, they are removed.
  std::filesystem::path logs{};
  std::stop_token stop{};
};

/// One attempt at a task, in which the caller acts from outside. See Manager::open_task, and
/// docs/how-to/training.md.
///
/// Its calls take turns, and those of different episodes run at once. After a call was stopped, go on with
/// reset() or rollback().
class Episode {
 public:
  struct State;
  explicit Episode(std::unique_ptr<State> state);
  Episode(Episode&& other) noexcept;
  Episode& operator=(Episode&& other) noexcept;
  /// Calls close().
  ~Episode();

  /// That of the current step.
  [[nodiscard]] std::string instruction() const;
  /// Says whether the last step was graded.
  [[nodiscard]] bool is_over() const;
  /// Gives a handle to the task's container, in which calls run as the task's user. Get a new one after
  /// grade(), rollback() and reset(), which replace the container.
  [[nodiscard]] Sandbox sandbox() const;

  /// Saves the files and the shells' state of all the task's services, and gives a label for them.
  std::string checkpoint();
  /// Returns to a checkpoint of this episode, or to one that it had from its parent. No process comes along.
  void rollback(const std::string& label, const std::stop_token& stop = {});
  /// Returns to the task's start.
  void reset(const std::stop_token& stop = {});
  /// Starts episodes from a checkpoint, or else from the state as it is now. They may outlive this one.
  [[nodiscard]] std::vector<Episode> fork(std::size_t count = 1, const std::string& checkpoint = {},
                                          const std::stop_token& stop = {});

  /// Runs the tests. That ends the episode, unless the task has a further step. To go on after a grade, grade
  /// a fork.
  TrialResult grade(const std::stop_token& stop = {});

  /// Removes the containers. A second call does nothing.
  void close();

 private:
  std::unique_ptr<State> state_;
};

}  // namespace sandboxctl
