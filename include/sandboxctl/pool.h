#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>

#include <sandboxctl/sandbox.h>

namespace sandboxctl {

struct PoolOptions {
  /// How many sandboxes to keep ready, from 1 to 1000.
  std::size_t size = 4;
  /// One that nobody takes ends after this. The next matching start has it replaced.
  std::chrono::milliseconds max_wait = std::chrono::hours{12};
  /// The pool outlives this process, until it is drained. A spec has one such pool, so asking again resizes
  /// it.
  bool detached = false;
  /// In place of ManagerOptions::program, for its refills.
  std::filesystem::path program{};
  std::stop_token stop{};
};

struct PoolInfo {
  std::string id{};
  std::string image{};
  std::size_t size = 0, ready = 0;
  bool detached = false;
  /// Why the last refill failed. Empty if it did not.
  std::string problem{};
};

/// Sandboxes that wait, ready, for any Manager::start with a matching spec and the same state folder. Each is
/// handed out once, and a process in the background replaces it. Unless the pool is detached, those that
/// still wait go with this object, or with this process.
class Pool {
 public:
  struct State;

  explicit Pool(std::unique_ptr<State> state);
  Pool(Pool&& other) noexcept;
  Pool& operator=(Pool&& other) noexcept;
  ~Pool();

  /// Manager::start with the pool's spec. If none is ready, it starts one as usual.
  [[nodiscard]] Sandbox start(const std::stop_token& stop = {}) const;
  /// Returns once the pool is full.
  void fill(const std::stop_token& stop = {}) const;
  /// Throws not_found once it is drained.
  [[nodiscard]] PoolInfo info() const;
  /// Removes the pool and the sandboxes that wait in it.
  void drain() const;
  /// What the destructor does: drains a pool that this process owns, and tells a failure as a warning.
  void close() const;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace sandboxctl
