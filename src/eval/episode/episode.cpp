#include <unistd.h>

#include <future>

#include "base/alarm.h"
#include "base/process.h"
#include "base/random.h"
#include "base/rollback.h"
#include "eval/episode/opened_task.h"
#include "eval/job/results.h"
#include "lifecycle/sweep.h"

namespace sandboxctl {

using Saved = std::shared_ptr<const eval::SavedState>;

struct Episode::State {
  State(std::shared_ptr<eval::OpenedTask> its_task, Saved its_start)
      : task(std::move(its_task)), start(std::move(its_start)) {}

  void require_open() const {
    if (!task) fail(ErrorCode::sandbox_dead, "the episode is closed", "open the task again");
  }

  [[nodiscard]] eval::Rollout& running() const {
    require_open();
    if (!rollout) fail(ErrorCode::conflict, "the episode is over", "call reset() or rollback()");
    return *rollout;
  }

  [[nodiscard]] Saved save() const {
    std::ignore = running();
    return std::make_shared<const eval::SavedState>(rollout);
  }

  [[nodiscard]] Saved find(const std::string& label) const {
    require_open();
    if (checkpoints.contains(label)) return checkpoints.at(label);
    fail(ErrorCode::not_found, "the episode has no checkpoint " + in_quotes(printable(label)),
         "give a label that checkpoint() has given since the last reset()");
  }

  // With nothing saved, this sets the task up.
  [[nodiscard]] std::shared_ptr<eval::Rollout> start_from(const Saved& saved,
                                                          const std::stop_token& stop) const {
    if (!saved) return std::make_shared<eval::Rollout>(task, nullptr, std::vector<eval::StepOutcome>{}, stop);
    return std::make_shared<eval::Rollout>(task, saved.get(), saved->earlier, stop);
  }

  // A caller that has reset once will do so again, so the next containers start while it acts in these.
  void start_spare() {
    if (!start) return;
    spare = std::async(std::launch::async, [this] { return start_from(start, spare_stop.get_token()); });
  }

  // Gives null if there is no spare that works. The caller's own start then reports any lasting cause.
  [[nodiscard]] std::shared_ptr<eval::Rollout> take_spare(const std::stop_token& stop) {
    if (!spare.valid()) return nullptr;
    while (spare.wait_for(std::chrono::milliseconds{50}) != std::future_status::ready)
      throw_if_cancelled(stop);
    try {
      auto taken = spare.get();
      taken->group().main().server()->health(stop);
      taken->restart_clock();
      return taken;
    } catch (const Error&) {
      return nullptr;
    }
  }

  // The caller need not wait for the old containers to go. A checkpoint may keep their folders.
  void replace(std::shared_ptr<eval::Rollout> next) {
    if (next) instruction = next->step().instruction;
    auto old = std::exchange(rollout, std::move(next));
    if (!old) return;
    removal = std::async(std::launch::async, [old = std::move(old)]() mutable {
      if (old.use_count() > 1) old->stop_containers();
      old.reset();
    });
  }

  [[nodiscard]] TrialResult result_of(const eval::Rollout& graded, const eval::TrialOutcome& outcome) const {
    return eval::summarise({.task = task->ready.task.name, .name = graded.name()}, outcome);
  }

  // The tests of one step must not be there in the next, so only a fork gets them.
  TrialResult grade_and_go_on(const std::stop_token& stop) {
    const auto saved = save();
    const auto fork = start_from(saved, stop);
    const auto outcome = fork->grade(stop);
    const auto& graded = rollout->step();
    if (outcome.failure || !lets_next_step_run(graded, outcome.steps.back())) {
      replace(nullptr);
      return result_of(*fork, outcome);
    }
    Rollback end_episode{[this] { replace(nullptr); }};
    if (std::next(&graded)->agent.user != graded.agent.user)
      replace(std::make_shared<eval::Rollout>(task, saved.get(), outcome.steps, stop));
    rollout->earlier = outcome.steps;
    rollout->begin_step(stop);
    instruction = rollout->step().instruction;
    end_episode.cancel();
    return result_of(*fork, outcome);
  }

  std::mutex mutex;
  /// This is null once the episode is closed.
  std::shared_ptr<eval::OpenedTask> task;
  /// This is null on a back end that has no checkpoints.
  Saved start;
  std::map<std::string, Saved> checkpoints;
  /// This is null while the episode is over.
  std::shared_ptr<eval::Rollout> rollout;
  std::string instruction;
  std::future<void> removal;
  std::stop_source spare_stop;
  std::future<std::shared_ptr<eval::Rollout>> spare;
  const pid_t owner = ::getpid();
};

Episode Manager::open_task(const EpisodeOptions& options) const {
  auto state =
      std::make_unique<Episode::State>(std::make_shared<eval::OpenedTask>(context_, options), nullptr);
  context_->state.create();
  lifecycle::sweep_dead_owners(*context_);
  allow_many_descriptors();
  state->replace(state->start_from(nullptr, options.stop));
  // All episodes start alike, so the first is a fork too.
  if (context_->backend->images() != nullptr) {
    state->start = state->save();
    state->replace(state->start_from(state->start, options.stop));
  }
  return Episode{std::move(state)};
}

Episode::Episode(std::unique_ptr<State> state) : state_(std::move(state)) {}

Episode::Episode(Episode&& other) noexcept = default;

Episode& Episode::operator=(Episode&& other) noexcept {
  Episode replaced{std::move(other)};
  std::swap(state_, replaced.state_);
  return *this;
}

// A forked child has a copy of the object, but neither its threads nor its containers.
Episode::~Episode() {
  if (state_ && state_->owner != ::getpid()) std::ignore = state_.release();
  close();
}

void Episode::close() {
  if (!state_ || state_->owner != ::getpid()) return;
  const std::scoped_lock lock{state_->mutex};
  state_->spare_stop.request_stop();
  state_->checkpoints.clear();
  state_->replace(nullptr);
  state_->spare = {};
  state_->removal = {};
  state_->start.reset();
  state_->task.reset();
}

std::string Episode::instruction() const {
  const std::scoped_lock lock{state_->mutex};
  return state_->instruction;
}

bool Episode::is_over() const {
  const std::scoped_lock lock{state_->mutex};
  return !state_->rollout;
}

Sandbox Episode::sandbox() const {
  const std::scoped_lock lock{state_->mutex};
  return state_->running().group().main().attach();
}

std::string Episode::checkpoint() {
  const std::scoped_lock lock{state_->mutex};
  auto label = random_hex(4);
  state_->checkpoints.emplace(label, state_->save());
  return label;
}

void Episode::rollback(const std::string& label, const std::stop_token& stop) {
  const std::scoped_lock lock{state_->mutex};
  state_->replace(state_->start_from(state_->find(label), stop));
}

void Episode::reset(const std::stop_token& stop) {
  const std::scoped_lock lock{state_->mutex};
  state_->require_open();
  auto next = state_->take_spare(stop);
  if (!next) next = state_->start_from(state_->start, stop);
  state_->checkpoints.clear();
  state_->replace(std::move(next));
  state_->start_spare();
}

std::vector<Episode> Episode::fork(std::size_t count, const std::string& checkpoint,
                                   const std::stop_token& stop) {
  constexpr std::size_t at_once = 8;
  if (count < 1 || count > eval::limits::forks)
    fail(ErrorCode::invalid_argument,
         "the number of forks must be from 1 to " + std::to_string(eval::limits::forks),
         "fork again for more");
  const std::scoped_lock lock{state_->mutex};
  const auto saved = checkpoint.empty() ? state_->save() : state_->find(checkpoint);
  const auto start_fork = [&] {
    auto state = std::make_unique<State>(state_->task, state_->start);
    state->checkpoints = state_->checkpoints;
    state->replace(state_->start_from(saved, stop));
    return Episode{std::move(state)};
  };
  // The first starts alone, since it may fill a cache.
  std::vector<Episode> forks;
  forks.push_back(start_fork());
  while (forks.size() < count) {
    std::vector<std::future<Episode>> starts(std::min(at_once, count - forks.size()));
    for (auto& start : starts) start = std::async(std::launch::async, start_fork);
    for (auto& start : starts) forks.push_back(start.get());
  }
  return forks;
}

TrialResult Episode::grade(const std::stop_token& stop) {
  const std::scoped_lock lock{state_->mutex};
  auto& rollout = state_->running();
  if (&rollout.step() != &state_->task->ready.task.steps.back()) return state_->grade_and_go_on(stop);
  // No handle may reach the tests afterwards.
  const Rollback end_episode{[this] {
    state_->replace(nullptr);
    state_->removal.wait();
  }};
  return state_->result_of(rollout, rollout.grade(stop));
}

}  // namespace sandboxctl
