#include "lifecycle/stop.h"

#include "backend/labels.h"
#include "base/error.h"
#include "base/text.h"
#include "lifecycle/work/saved.h"
#include "lifecycle/work/session.h"

namespace sandboxctl::lifecycle {
namespace {

std::string keeping_verb(const WorkSummary& work) {
  if (work.has_commits) return "merge";
  return work.has_large_ignored_files ? "apply --all" : "apply";
}

// The container goes before the lock is asked for, which ends a call that waits on its server.
void remove_uncounted(const Manager::Context& context, const backend::Container& container) {
  const auto began = Clock::now();
  const bool needs_lock = has_tracked_mounts(container) || exists(context.folder_of(container).checkpoints());
  if (needs_lock) context.backend->remove(context.current_id(container));
  const auto lock = needs_lock ? context.folder_of(container).lock() : UniqueFd{};
  context.remove(container);
  backend::emit_timing(context.emit, "remove", began);
}

// A sandbox of another state folder has work that cannot be counted here, which is a reason to refuse.
bool must_count(const Manager::Context& context, const backend::Container& container) {
  if (!has_tracked_mounts(container)) return false;
  const auto folder = context.folder_of(container);
  if (exists(folder.path()) && instance_of(container)) return may_hold_work(folder);
  const auto now = context.backend->find(container.id);
  return now && (context.backend->features().keeps_ended_files || !has_ended(*now));
}

void warn_of_saved_work(WorkAccess& access, const WorkSummary& work, bool still_runs) {
  const auto& name = access.name();
  access.context().emit(
      EventLevel::warning,
      in_quotes(name) + (still_runs ? " is left running, since only its pod holds " : " is saved, with ") +
          printable(work.text) + " (" + format_size(work.bytes) + ")" + "\n  see it:  sandboxctl diff " +
          name + "\n  keep it: sandboxctl " + keeping_verb(work) + " " + name +
          "\n  drop it: sandboxctl stop --force " + name);
}

void close_and_report(const Manager::Context& context, const backend::Container& container) {
  WorkAccess access{context, container};
  const auto work = access.count();
  if (work.text.empty()) {
    access.remove();
    if (!access.is_running())
      context.emit(EventLevel::warning,
                   "the sandbox " + in_quotes(access.name()) + " is gone, and left no work");
    return;
  }
  const bool still_runs = !end_keeping_work(context, container);
  context.clean_up([&] { access.keep(work); });
  context.folder_of(container).drop_owner_lock();
  warn_of_saved_work(access, work, still_runs);
}

}  // namespace

void stop(const Manager::Context& context, const backend::Container& container, const StopOptions& options) {
  if (options.force || !must_count(context, container)) {
    remove_uncounted(context, container);
    return;
  }
  auto name = describe(container).name;
  const auto drop = [&] { return "drop it with 'sandboxctl stop --force " + name + "'"; };
  std::optional<WorkAccess> access;
  WorkSummary work;
  try {
    name = access.emplace(context, container).name();
    work = access->count();
  } catch (const Error& error) {
    fail(error.code(), "cannot tell whether " + in_quotes(name) + " has unsaved work: " + error.what(),
         std::string{error.hint()} + (*error.hint() != '\0' ? "; or " : "") + drop());
  }
  if (!work.text.empty()) {
    fail(ErrorCode::unsaved_work, in_quotes(name) + " has " + work.text,
         "keep the work with 'sandboxctl " + keeping_verb(work) + " " + name + "', or " + drop());
  }
  access->remove();
}

// The sandbox's own server is the quicker way to count. If it does not answer, a reader is tried.
void close(const Manager::Context& context, const backend::Container& container) {
  const auto folder = context.folder_of(container);
  for (const bool is_last_try : {false, true}) {
    if (!may_hold_work(folder)) {
      remove_uncounted(context, container);
      return;
    }
    try {
      close_and_report(context, container);
      return;
    } catch (const std::exception&) {
      const auto error = current_error();
      context.emit(is_last_try ? EventLevel::warning : EventLevel::debug,
                   in_quotes(describe(container).name) +
                       " is kept, since its work cannot be counted: " + error.what());
    }
    if (may_hold_work(folder)) end_keeping_work(context, container);
  }
  folder.drop_owner_lock();
}

}  // namespace sandboxctl::lifecycle
