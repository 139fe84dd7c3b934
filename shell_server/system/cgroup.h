#pragma once

#include <cstdint>
#include <optional>

#include "base/fd.h"

namespace sandboxctl::server {

/// Reads the container's own counters, under cgroup v1 or v2. A counter that the kernel does not show reads
/// zero. The files stay open, because opening one takes memory that may not be there.
class Cgroup {
 public:
  Cgroup();

  [[nodiscard]] std::optional<std::uint64_t> memory_limit() const { return memory_limit_; }
  [[nodiscard]] std::uint64_t memory_used() const;
  [[nodiscard]] std::uint64_t memory_kills() const;
  /// Counts both processes and threads.
  [[nodiscard]] std::uint64_t tasks() const;
  [[nodiscard]] std::uint64_t refused_forks() const;
  /// These two open their files at each call.
  [[nodiscard]] static std::uint64_t cache_used();
  [[nodiscard]] static std::uint64_t processor_microseconds();

 private:
  UniqueFd memory_used_, memory_events_, tasks_, pids_events_;
  std::optional<std::uint64_t> memory_limit_;
};

}  // namespace sandboxctl::server
