#include "lifecycle/work/saving.h"

#include <algorithm>

#include "backend/labels.h"
#include "base/error.h"
#include "base/text.h"
#include "lifecycle/resume.h"
#include "lifecycle/work/saved.h"
#include "lifecycle/work/session.h"

namespace sandboxctl::lifecycle {
namespace {

// The server of such a sandbox stays after its time limit, for the owner that has since detached it.
bool may_have_expired(const state::SandboxFolder& folder) {
  const auto record = folder.load().value_or(state::Record{});
  const auto& spec = record.spec;
  return !spec.durable && !record.is_resumable && (spec.ttl || spec.idle_timeout) &&
         !has_live_owner(folder) && !folder.is_locked();
}

bool needs_settling(const Manager::Context& context, const state::SandboxFolder& folder,
                    const backend::Container& container) {
  if (!may_hold_work(folder) || !folder.load() || folder.is_of_another_machine()) return false;
  if (has_dead_owner(folder)) return true;
  const SavedNotes notes{folder};
  if (state_told_by_server(context, container) == expired_state) return !notes.count();
  if (!has_ended(container)) {
    // The user may have started the container again.
    notes.forget_count();
    return may_have_expired(folder);
  }
  const auto count = notes.count();
  return !count || (count->work.text.empty() && container.state == backend::ContainerState::saved &&
                    !has_live_owner(folder));
}

void add_suffix(const Manager::Context& context, const backend::Container& container) {
  const SavedNotes notes{context.folder_of(container)};
  const auto name = describe(container).name;
  const auto longer = notes.name_with_suffix(context.require_record(container).spec.name);
  if (longer == name) return;
  if (container.state != backend::ContainerState::saved)
    context.backend->rename(container.id, backend::container_name(longer));
  notes.note_renamed();
  context.emit(EventLevel::warning, "the saved sandbox " + in_quotes(name) + " is now " + in_quotes(longer));
}

}  // namespace

Disposition save_or_remove(const Manager::Context& context, const backend::Container& container,
                           bool dry_run) {
  const auto folder = context.folder_of(container);
  try {
    WorkAccess access{context, container};
    if (access.is_running() && !access.is_orphan() && !access.has_expired()) return Disposition::kept;
    const auto work = access.count();
    const bool goes = work.text.empty() && access.may_be_removed();
    if (dry_run) return goes ? Disposition::removed : Disposition::kept;
    if (goes) {
      access.remove();
      return Disposition::removed;
    }
    access.keep(work);
  } catch (const std::exception&) {
    // Another process may have removed it while this one waited for the lock.
    if (!exists(folder.path())) return Disposition::removed;
    context.emit(EventLevel::warning,
                 in_quotes(describe(container).name) +
                     " is kept, since its work cannot be counted: " + current_error().what());
  }
  return Disposition::kept;
}

std::optional<backend::Container> counted(const Manager::Context& context,
                                          const backend::Container& container, bool dry_run) {
  const auto folder = context.folder_of(container);
  std::optional now{container};
  if (needs_settling(context, folder, container)) {
    if (save_or_remove(context, container, dry_run) == Disposition::removed) return std::nullopt;
    now = context.backend->find(container.id);
    if (!now) now = saved_container(context, instance_of(container).value_or("none"));
  }
  if (!now || now->state != backend::ContainerState::saved) return now;
  // The folder of a sandbox that went with no work waits only for its owner.
  const auto count = SavedNotes{folder}.count();
  return count && count->work.text.empty() ? std::nullopt : now;
}

std::vector<backend::Container> list_counted(const Manager::Context& context) {
  std::vector<backend::Container> all;
  for (const auto& listed : context.list()) {
    auto container = counted(context, listed);
    if (!container) continue;
    // Another engine address, state folder or build may have given its name away.
    if (container->state == backend::ContainerState::saved &&
        std::ranges::count(all, container->name, &backend::Container::name) > 0) {
      add_suffix(context, *container);
      container = saved_container(context, instance_of(listed).value_or("none"));
    }
    if (container) all.push_back(std::move(*container));
  }
  return all;
}

void free_name(const Manager::Context& context, const std::string& name) {
  for (const auto& saved : saved_containers(context)) {
    if (saved.name != backend::container_name(name)) continue;
    const auto container = counted(context, context.backend->find(saved.id).value_or(saved));
    if (container && context.summarise(*container).state == saved_state) add_suffix(context, *container);
  }
}

}  // namespace sandboxctl::lifecycle
