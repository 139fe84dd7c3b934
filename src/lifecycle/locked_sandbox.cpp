#include "lifecycle/locked_sandbox.h"

#include "backend/labels.h"
#include "base/text.h"
#include "lifecycle/checkpoint/rollback.h"
#include "lifecycle/work/saved.h"

namespace sandboxctl::lifecycle {

UniqueFd lock_sandbox(const Manager::Context& context, const backend::Container& container) {
  const auto folder = context.folder_of(container);
  auto lock = folder.lock();
  if (lock) finish_rollback(context, folder);
  return lock;
}

void fail_as_ended(const std::string& name, std::string_view state) {
  fail(ErrorCode::sandbox_dead,
       "the sandbox " + in_quotes(name) + " is not running: its state is " + std::string{state},
       "see why with 'sandboxctl logs " + name + "', bring it back with 'sandboxctl resume " + name +
           "', or remove it with 'sandboxctl stop " + name + "'");
}

LockedSandbox::LockedSandbox(const Manager::Context& its_context, const backend::Container& found)
    : context(its_context),
      folder(context.folder_of(found)),
      work(context, found),
      own_lock_(has_tracked_mounts(found) ? UniqueFd{} : lock_sandbox(context, found)),
      container(context.find_again(found)),
      record(context.require_record(container)) {
  if (!container.is_running()) fail_as_ended(name(), to_string(container.state));
  if (own_lock_) own_client_ = context.connect(container, record);
  health = client().health();
  if (health.has_expired) fail_as_ended(name(), expired_state);
}

}  // namespace sandboxctl::lifecycle
