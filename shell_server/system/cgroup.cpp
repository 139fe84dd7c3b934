#include "system/cgroup.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "base/text.h"

namespace sandboxctl::server {
namespace {

UniqueFd open_either(const std::string& version_2, const std::string& version_1) {
  const std::string root = "/sys/fs/cgroup/";
  UniqueFd file{::open((root + version_2).c_str(), O_RDONLY | O_CLOEXEC)};
  return file ? std::move(file) : UniqueFd{::open((root + version_1).c_str(), O_RDONLY | O_CLOEXEC)};
}

std::uint64_t read_counter(const UniqueFd& file, std::string_view prefix = {}) {
  std::array<char, 512> buffer{};
  const auto size = std::max<ssize_t>(::pread(file.get(), buffer.data(), buffer.size(), 0), 0);
  for (const auto line : split({buffer.data(), static_cast<std::size_t>(size)}, '\n')) {
    if (line.starts_with(prefix)) return parse_integer<std::uint64_t>(line.substr(prefix.size())).value_or(0);
  }
  return 0;
}

}  // namespace

Cgroup::Cgroup()
    : memory_used_(open_either("memory.current", "memory/memory.usage_in_bytes")),
      memory_events_(open_either("memory.events", "memory/memory.oom_control")),
      tasks_(open_either("pids.current", "pids/pids.current")),
      pids_events_(open_either("pids.events", "pids/pids.events")) {
  // No limit is `max` in v2, and a number near 2^63 in v1.
  const auto limit = read_counter(open_either("memory.max", "memory/memory.limit_in_bytes"));
  if (limit > 0 && limit < INT64_MAX / 2) memory_limit_ = limit;
  std::ignore = memory_used();  // the first read of a file allocates its buffer
}

std::uint64_t Cgroup::memory_used() const { return read_counter(memory_used_); }

std::uint64_t Cgroup::memory_kills() const { return read_counter(memory_events_, "oom_kill "); }

std::uint64_t Cgroup::cache_used() {
  const auto file = open_either("memory.stat", "memory/memory.stat");
  return std::max(read_counter(file, "file "), read_counter(file, "cache "));
}

std::uint64_t Cgroup::processor_microseconds() {
  const auto file = open_either("cpu.stat", "cpuacct/cpuacct.usage");
  return std::max(read_counter(file, "usage_usec "), read_counter(file) / 1000);
}

std::uint64_t Cgroup::tasks() const { return read_counter(tasks_); }

std::uint64_t Cgroup::refused_forks() const { return read_counter(pids_events_, "max "); }

}  // namespace sandboxctl::server
