#include "eval/bridge/shells.h"

#include "base/random.h"
#include "base/rollback.h"
#include "eval/limits.h"

namespace sandboxctl::eval {

struct Shells::Shell {
  Shell(const BridgeState& bridge, ReadyTask its_task, const fs::path& audit_file,
        const std::stop_token& stop)
      : ready(std::move(its_task)),
        alarm(stop, bridge.catalog.terms.quotas.time),
        trial{.context = bridge.context,
              .terms = bridge.catalog.terms,
              .policy = *ready.policy,
              .images = images,
              .task = ready.task.folder,
              .audit_file = audit_file,
              .labels = {{"eval.shell", ready.task.name}},
              .stop = alarm.token(),
              .on_disk_excess = [this](std::uint64_t) { alarm.stop(); }},
        group(trial, ready.task.environment, {.request_count = path_of(request_count.get())}) {
    require_health(group.main(), ready.task.environment.healthcheck);
    group.set_network_mode(ready.task.steps.front().agent.network_mode);
  }

  ReadyTask ready;
  group::Images images;
  UniqueFd request_count = make_memory_file();
  Alarm alarm;
  TrialContext trial;
  TaskGroup group;
  std::atomic<Clock::time_point> busy_until = Clock::now();
};

Shells::Shells(BridgeState& bridge, fs::path audit_file)
    : bridge_(bridge), audit_file_(std::move(audit_file)), reaper_([this](const std::stop_token& stop) {
        while (pause_for(std::chrono::seconds{1}, stop)) drop_finished();
      }) {}

// Removing containers is slow, so it is done without the lock.
void Shells::drop_finished() {
  std::vector<std::shared_ptr<Shell>> finished;
  const std::scoped_lock lock{mutex_};
  std::erase_if(shells_, [&](const auto& entry) {
    const auto& shell = entry.second;
    const bool is_over =
        shell->alarm.token().stop_requested() || Clock::now() > shell->busy_until.load() + limits::idle_shell;
    if (is_over) finished.push_back(shell);
    return is_over;
  });
}

std::pair<std::string, std::string> Shells::open(const std::string& task) try {
  const auto offered = pick_tasks(bridge_.catalog.tasks, {task});
  {
    const std::scoped_lock lock{mutex_};
    if (const auto maximum = bridge_.catalog.ceilings.shells; shells_.size() + opening_ >= maximum)
      fail(ErrorCode::resource_exhausted,
           "the operator allows " + std::to_string(maximum) + " shells at once", "close one");
    ++opening_;
  }
  const Rollback count_down{[&] {
    const std::scoped_lock lock{mutex_};
    --opening_;
  }};
  require_unchanged(offered.front());
  auto shell = std::make_shared<Shell>(bridge_, read_tasks(offered, bridge_.catalog.terms).front(),
                                       audit_file_, ending_.get_token());
  const std::scoped_lock lock{mutex_};
  return {shells_.emplace("shell-" + random_hex(8), shell).first->first,
          shell->ready.task.steps.front().instruction};
} catch (const Failure& failure) {
  fail(ErrorCode::start_failed, failure.what(), "try again, or tell the operator");
}

std::shared_ptr<Shells::Shell> Shells::find(const std::string& id) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = shells_.find(id); found != shells_.end()) return found->second;
  fail(ErrorCode::not_found, "you have no shell " + in_quotes(printable(id.substr(0, 80))),
       "one ends when it is idle, or over a quota; open another");
}

Result Shells::run(const std::string& id, const std::string& command, std::string input,
                   Duration timeout) try {
  const auto shell = find(id);
  shell->busy_until = Clock::now() + timeout;
  auto result = shell->group.main().run({"bash", "-c", "--", command},
                                        {.timeout = timeout,
                                         .user = shell->ready.task.steps.front().agent.user,
                                         .input = std::move(input),
                                         .max_output = limits::shell_output});
  shell->busy_until = Clock::now();
  return result;
} catch (const Cancelled&) {
  fail(ErrorCode::sandbox_dead, "the shell was closed, or went over its quota of time or disk",
       "open another");
}

void Shells::close(const std::string& id) {
  const auto shell = find(id);
  {
    const std::scoped_lock lock{mutex_};
    shells_.erase(id);
  }
  shell->alarm.stop();
}

}  // namespace sandboxctl::eval
