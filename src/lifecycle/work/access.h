#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/work/storage.h"
#include "workspace/tracked.h"

namespace sandboxctl::lifecycle {

class Reader;
struct WorkSummary;

/// The container must come from Backend::find.
bool keeps_files_at_end(const Manager::Context& context, const backend::Container& container);

/// Ends a sandbox's processes and keeps its mounts, with the container if that holds one. If an ended
/// container would lose that mount, the sandbox is detached instead, and this gives false.
bool end_keeping_work(const Manager::Context& context, const backend::Container& container);

/// Reaches the files of a sandbox's `cow` and `copy` mounts, whether it runs, has ended or is only saved.
/// It holds the lock of the sandbox's folder, so only one exists for a sandbox at a time.
class WorkAccess {
 public:
  /// Throws sandbox_not_found.
  WorkAccess(const Manager::Context& context, const std::string& name);
  /// The container may have gone since it was found.
  WorkAccess(const Manager::Context& context, backend::Container container);
  WorkAccess(const WorkAccess&) = delete;
  WorkAccess& operator=(const WorkAccess&) = delete;
  ~WorkAccess();

  [[nodiscard]] const Manager::Context& context() const { return context_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string instance() const;
  /// Leaves out a copy whose volume has gone. Throws sandbox_dead if that leaves none.
  [[nodiscard]] const std::vector<workspace::Tracked>& tracked() const;

  /// Gives a server that has each mount at its usual path, and can read and write trees there.
  client::Client& client();
  /// Says whether that server is the sandbox's own, in which case the agent's processes may be running too.
  [[nodiscard]] bool is_running() const;
  /// Lists an upper layer with the overlay's `trusted.` xattrs, which a sandbox's own server cannot read.
  std::vector<tree::Entry> list_layer_with_marks(const workspace::Tracked& mount);
  /// Call this after taking work out. It counts saved work again, and removes the sandbox if none is left.
  void update_saved();

  WorkSummary count();
  /// Says whether the sandbox's owner has died.
  [[nodiscard]] bool is_orphan() const { return is_orphan_; }
  /// Says whether it is detached, and only its server runs on after a time limit.
  [[nodiscard]] bool has_expired() const { return has_expired_; }
  /// Says whether the sandbox can be removed if it has no work: it has no owner, and no log that someone may
  /// ask for.
  [[nodiscard]] bool may_be_removed() const;
  /// Notes the count, and takes the sandbox over from an owner that has died.
  void keep(const WorkSummary& work);
  /// Removes a sandbox that has no work, once its ignored files are in the undo history.
  void remove();

 private:
  void locate();
  void connect();
  [[nodiscard]] std::string explain_loss() const;

  const Manager::Context& context_;
  backend::Container container_;
  std::string name_;
  UniqueFd lock_;
  state::Record record_;
  std::vector<workspace::Tracked> tracked_;
  bool is_orphan_ = false, has_expired_ = false;
  /// This is the sandbox's container as it is now, if it has one.
  std::optional<backend::Container> own_;
  std::shared_ptr<client::Client> client_;
  StoredWork stored_;
  std::string cause_of_loss_;
  std::unique_ptr<Reader> reader_;
};

}  // namespace sandboxctl::lifecycle
