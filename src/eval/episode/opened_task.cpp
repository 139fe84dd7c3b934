#include "eval/episode/opened_task.h"

#include "base/error.h"
#include "base/folder.h"
#include "base/random.h"
#include "eval/job/options.h"
#include "eval/task/dataset.h"

namespace sandboxctl::eval {
namespace {

ReadyTask read_one_task(const Manager::Context& context, const EpisodeOptions& options) {
  check_options({.tasks = options.task,
                 .oracle = true,
                 .timeout_multiplier = options.timeout_multiplier,
                 .terms = options.terms});
  if (!options.terms.prices.empty() || options.terms.runtime_image != EvalTerms{}.runtime_image)
    fail(ErrorCode::invalid_argument, "an episode has no agent, and so no prices and no runtime image",
         "leave those out");
  const auto found = find_tasks(options.task);
  if (found.size() > 1)
    fail(ErrorCode::invalid_argument,
         options.task.string() + " holds " + std::to_string(found.size()) + " tasks",
         printable("open one, such as " + found.front().folder.string()));
  auto tasks = read_tasks({{found.front()}}, options.terms);
  require_runnable(context, tasks, options.terms);
  tasks.front().policy->read_secrets();
  return std::move(tasks.front());
}

}  // namespace

OpenedTask::OpenedTask(std::shared_ptr<const Manager::Context> its_context, EpisodeOptions given)
    : context(std::move(its_context)), options(std::move(given)), ready(read_one_task(*context, options)) {}

Rollout::Logs::Logs(const OpenedTask& task) {
  const auto& wanted = task.options.logs;
  std::error_code failure;
  const auto parent = wanted.empty() ? fs::temp_directory_path(failure) : fs::absolute(wanted);
  fs::create_directories(parent, failure);
  path = parent / ((wanted.empty() ? "sandboxctl-episode-" : "episode-") + random_hex(8));
  make_folder(path);
}

Rollout::Logs::~Logs() {
  std::error_code ignored;
  if (!is_kept) remove_all(path, ignored);
}

Rollout::Rollout(std::shared_ptr<OpenedTask> task, const SavedState* saved,
                 std::vector<StepOutcome> its_earlier, const std::stop_token& stop)
    : earlier(std::move(its_earlier)),
      task_(std::move(task)),
      logs_(*task_),
      trial_(TrialContext{.context = task_->context,
                          .terms = task_->options.terms,
                          .policy = *task_->ready.policy,
                          .images = task_->images,
                          .labels = Labels{{"eval.episode", task_->ready.task.name}},
                          .timeout_multiplier = task_->options.timeout_multiplier,
                          .stop = stop_.get_token()},
             task_->ready.task, task_->nop, logs_.path) {
  if (saved != nullptr) {
    run_until_stopped([&] { trial_.start_for_caller(step(), &saved->checkpoint, saved->spent); }, stop);
    return;
  }
  run_until_stopped([&] { trial_.start_for_caller(step(), nullptr, {}); }, stop);
  begin_step(stop);
}

void Rollout::run_until_stopped(const std::function<void()>& work, const std::stop_token& stop) try {
  const std::stop_callback pass_on{stop, [this] { stop_.request_stop(); }};
  work();
} catch (const Failure& failure) {
  fail(ErrorCode::start_failed,
       printable("the task " + in_quotes(task_->ready.task.name) + " cannot start: " + failure.what()),
       "try it with 'sandboxctl eval run --oracle', which keeps its logs");
} catch (const fs::filesystem_error& error) {
  fail_errno("use " + error.path1().string(), error.code().value());
}

TaskGroup& Rollout::group() const {
  if (auto* running = trial_.group()) return *running;
  fail(ErrorCode::sandbox_dead, "the episode's containers have gone", "call reset()");
}

void Rollout::begin_step(const std::stop_token& stop) {
  run_until_stopped([this] { trial_.begin_step(step()); }, stop);
}

TrialOutcome Rollout::grade(const std::stop_token& stop) {
  TrialOutcome outcome;
  run_until_stopped([&] { outcome = trial_.grade_step(earlier); }, stop);
  logs_.is_kept = !task_->options.logs.empty();
  return outcome;
}

}  // namespace sandboxctl::eval
