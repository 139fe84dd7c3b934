#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/pool.h>

#include "lifecycle/pending_sandbox.h"

namespace sandboxctl::lifecycle {

/// The plan holds all that a refill needs, so that a refill never pulls, builds or installs.
struct PoolPlan {
  std::size_t size = 0;
  std::chrono::milliseconds max_wait{};
  std::filesystem::path program{};
  std::string version{}, place{}, shape{};
  Spec spec{};
  /// Only the id of `base.image` is stored.
  BaseImage base{};
};

/// Updates the plan so that its sandboxes match the request.
void update_plan(PoolPlan& plan, const StartRequest& request);

/// This folder holds one pool's files. Each waiting sandbox has a slot here, which is its owner lock, held by
/// nobody.
class PoolFolder {
 public:
  PoolFolder(const state::StateFolder& state, std::string id);

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The pool's owner lock lies beside the folder. A detached pool has none.
  [[nodiscard]] std::filesystem::path owner_lock() const { return path_.string() + ".owner"; }
  [[nodiscard]] std::filesystem::path slot(const std::string& instance) const { return path_ / instance; }
  /// Gives the instances that have a slot.
  [[nodiscard]] std::vector<std::string> waiting() const;

  void save(const PoolPlan& plan) const;
  /// Gives std::nullopt once a drain has begun, and for an unknown format.
  [[nodiscard]] std::optional<PoolPlan> load() const;
  [[nodiscard]] bool has_plan() const;
  void drop_plan() const;

  [[nodiscard]] std::string problem() const;
  void note_problem(const std::string& text) const;

  /// Waits until nobody else fills or drains the pool. Gives no descriptor if the folder is gone.
  [[nodiscard]] UninheritedFd lock() const;
  /// Works like `lock`, but gives no descriptor at once if another caller is already waiting. That caller
  /// will see all that this one would.
  [[nodiscard]] UninheritedFd lock_unless_queued() const;
  /// Removes the folder, and then the owner lock.
  void remove() const;

 private:
  std::string id_;
  std::filesystem::path path_;
};

}  // namespace sandboxctl::lifecycle
