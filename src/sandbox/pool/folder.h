#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/pool.h>

#include "sandbox/starting.h"

namespace sandboxctl::sandbox {

/// All that a refill needs, so that it never pulls, builds or installs.
struct PoolPlan {
  std::size_t size = 0;
  std::chrono::milliseconds max_wait{};
  std::filesystem::path program{};
  std::string version{}, place{}, shape{};
  Spec spec{};
  /// Of its image, only the id is stored.
  Origin origin{};
};

/// Makes the plan one for sandboxes like the order's.
void aim_at(PoolPlan& plan, const Order& order);

/// One pool's files. Each sandbox that waits has a ticket here, which is its claim, held by nobody.
class PoolFolder {
 public:
  PoolFolder(const StateFolder& state, std::string id);

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Beside the folder. A detached pool has none.
  [[nodiscard]] std::filesystem::path claim() const { return path_.string() + ".owner"; }
  [[nodiscard]] std::filesystem::path ticket(const std::string& instance) const { return path_ / instance; }
  /// The instances that have a ticket.
  [[nodiscard]] std::vector<std::string> waiting() const;

  void save(const PoolPlan& plan) const;
  /// Gives std::nullopt once a drain has begun, and for an unknown format.
  [[nodiscard]] std::optional<PoolPlan> load() const;
  [[nodiscard]] bool has_plan() const;
  void drop_plan() const;

  [[nodiscard]] std::string problem() const;
  void note_problem(const std::string& text) const;

  /// Waits until nobody else fills or drains it. Gives no descriptor if the folder is gone.
  [[nodiscard]] UninheritedFd lock() const;
  /// The same, but gives none at once if another caller waits already, who will see all that this one would.
  [[nodiscard]] UninheritedFd lock_unless_queued() const;
  /// The claim goes last.
  void remove() const;

 private:
  std::string id_;
  std::filesystem::path path_;
};

}  // namespace sandboxctl::sandbox
