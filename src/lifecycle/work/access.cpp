#include "lifecycle/work/access.h"

#include <algorithm>
#include <tuple>

#include "backend/labels.h"
#include "base/deadline.h"
#include "base/text.h"
#include "lifecycle/group/sidecars.h"
#include "lifecycle/locked_sandbox.h"
#include "lifecycle/work/reader.h"
#include "lifecycle/work/saved.h"
#include "lifecycle/work/session.h"
#include "workspace/history.h"

namespace sandboxctl::lifecycle {

bool keeps_files_at_end(const Manager::Context& context, const backend::Container& container) {
  return context.backend->features().keeps_ended_files && !container.auto_remove;
}

bool end_keeping_work(const Manager::Context& context, const backend::Container& container) {
  const auto record = context.require_record(container);
  remove_sidecars(context, context.folder_of(container));
  if (!needs_container(record)) {
    context.backend->remove(record.container_id);
    return true;
  }
  const auto now = context.backend->find(record.container_id);
  if (!now || has_ended(*now)) return true;
  if (context.backend->features().keeps_ended_files) {
    context.backend->stop(now->id);
    return true;
  }
  context.connect(*now, record)->end_lease();
  return false;
}

WorkAccess::WorkAccess(const Manager::Context& context, const std::string& name)
    : WorkAccess(context, context.find(name)) {}

WorkAccess::WorkAccess(const Manager::Context& context, backend::Container container)
    : context_(context), container_(std::move(container)), name_(describe(container_).name) {
  require_known_format(container_);
  if (!has_tracked_mounts(container_)) return;
  require_known_protocol(container_);
  const auto folder = context.folder_of(container_);
  lock_ = lock_sandbox(context, container_);
  if (folder.phase() != state::Phase::active) std::ignore = context.find_again(container_);
  record_ = context.require_record(container_);
  name_ = SavedNotes{folder}.name(record_.spec.name);
  tracked_ = tracked_mounts_of(record_, folder);
  is_orphan_ = has_dead_owner(folder);
  // Its server is about to end by itself, perhaps in the middle of a call.
  if (is_orphan_) end_keeping_work(context, container_);
  locate();
}

WorkAccess::~WorkAccess() = default;

void WorkAccess::locate() {
  own_ = context_.backend->find(record_.container_id);
  if (own_ && own_->is_running()) connect();
  if (is_running()) return;
  if (needs_container(record_)) cause_of_loss_ = context_.backend->explain_end(record_.container_id);
  // The engine is removing it, and has the overlay mounted until that is done.
  if (own_ && own_->auto_remove) {
    context_.backend->remove(record_.container_id);
    own_.reset();
  }
  stored_ = find_stored_work(*context_.backend, record_, instance(), own_);
  std::erase_if(tracked_,
                [&](const auto& one) { return std::ranges::count(stored_.lost, one.mount.guest) > 0; });
  if (!tracked_.empty() && !stored_.lost.empty()) context_.emit(EventLevel::warning, explain_loss());
}

// The engine says that a container has ended only a moment after its server has. A server that is past its
// time limit stays only for an owner.
void WorkAccess::connect() {
  try {
    client_ = context_.connect(own_.value_or(container_), record_);
    const bool has_expired = client_->health().has_expired;
    if (!has_expired || has_live_owner(context_.folder_of(container_))) return;
    if (record_.is_resumable) {
      has_expired_ = !keeps_files_at_end(context_, own_.value_or(container_));
      if (has_expired_) return;
      context_.backend->stop(record_.container_id);
    } else if (!end_keeping_work(context_, container_)) {
      return;
    }
    client_.reset();
    own_ = context_.backend->find(record_.container_id);
  } catch (const SandboxError&) {
    client_.reset();
    const bool is_over = poll_until(Deadline{std::chrono::seconds{3}}, [&] {
      own_ = context_.backend->find(record_.container_id);
      return !is_running();
    });
    if (!is_over) throw;
  }
}

std::string WorkAccess::explain_loss() const {
  return "the files of " + in_quotes(name_) + " in " + join(stored_.lost, ", ") + " are lost: " +
         (cause_of_loss_.empty() ? "their volume or container has been removed" : cause_of_loss_);
}

std::string WorkAccess::instance() const { return instance_of(container_).value_or(""); }

const std::vector<workspace::Tracked>& WorkAccess::tracked() const {
  if (tracked_.empty() && !stored_.lost.empty())
    fail(ErrorCode::sandbox_dead, explain_loss(), "remove it with: sandboxctl stop " + name_);
  return tracked_;
}

client::Client& WorkAccess::client() {
  if (client_) return *client_;
  if (is_running()) {
    fail(ErrorCode::sandbox_dead, "the sandbox " + in_quotes(name_) + " is paused",
         "run: sandboxctl resume " + name_);
  }
  if (!reader_) reader_ = Reader::of_mounts(context_, instance(), stored_);
  return reader_->client();
}

bool WorkAccess::is_running() const { return own_ && !has_ended(*own_); }

std::vector<tree::Entry> WorkAccess::list_layer_with_marks(const workspace::Tracked& mount) {
  if (!is_running() || !mount.is_overlay() || workspace::has_user_xattrs(mount.state))
    return workspace::list_guest_tree(client(), mount);
  if (!reader_) reader_ = Reader::of_layers(context_, instance(), record_);
  return workspace::list_guest_tree(reader_->client(), mount);
}

void WorkAccess::update_saved() {
  if ((is_running() && !has_expired_) || tracked_.empty() || !may_hold_work(context_.folder_of(container_)))
    return;
  // The call that came before has done its job, whatever becomes of this.
  context_.clean_up([this] {
    if (const auto work = count(); !work.text.empty() || !may_be_removed()) {
      keep(work);
      return;
    }
    remove();
    // A script may still stop it by name. A fetch alone has left nothing by which to know that name.
    const workspace::History history{context_.state.path()};
    if (!history.knows(name_)) history.record({name_, instance()}, workspace::HistoryKind::applied, {});
    context_.emit(EventLevel::progress,
                  "the saved sandbox " + in_quotes(name_) + " has no work left, and is removed");
  });
}

WorkSummary WorkAccess::count() {
  return tracked_.empty() ? WorkSummary{} : WorkspaceSession{*this}.summarise();
}

bool WorkAccess::may_be_removed() const {
  return is_orphan_ || (!own_ && !has_live_owner(context_.folder_of(container_)));
}

void WorkAccess::keep(const WorkSummary& work) {
  const auto folder = context_.folder_of(container_);
  SavedNotes{folder}.note_count(work);
  if (is_orphan_) folder.drop_owner_lock();
}

void WorkAccess::remove() {
  if (!tracked_.empty()) {
    WorkspaceSession session{*this};
    session.keep_checkpoints();
    session.keep_ignored_files();
  }
  if (tracked_.empty() && !stored_.lost.empty()) context_.emit(EventLevel::warning, explain_loss());
  const auto began = Clock::now();
  reader_.reset();
  context_.remove(container_);
  backend::emit_timing(context_.emit, "remove", began);
}

}  // namespace sandboxctl::lifecycle
