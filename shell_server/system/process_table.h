#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// A tag identifies the processes that a command started.
//
// A container cannot make cgroups, and an ordinary daemon loses its parent, group, session and variables. So
// each command runs with a number of its own as its soft RLIMIT_LOCKS. Linux does not enforce that limit,
// keeps it across fork and exec, and shows it in /proc.
namespace sandboxctl::server {

using Tag = std::uint64_t;

/// A shell has this tag between commands. The tags of commands count up from it.
inline constexpr Tag idle_tag = 1'000'000'000'000;

struct ProcessEntry {
  pid_t pid = 0;
  pid_t parent = 0;
  /// The start time is in clock ticks since boot.
  std::uint64_t started = 0;
  /// The tag is missing if the process has reset the limit.
  std::optional<Tag> tag{};
};

/// Parses /proc/PID/stat and /proc/PID/limits. `stat` includes the process's name, which the process chooses.
std::optional<ProcessEntry> parse_process(pid_t pid, std::string_view stat, std::string_view limits);

/// Once engaged, keeps every other process in the sandbox stopped until this object is destroyed. That takes
/// one system call, which may be all that the server gets to make among thousands of busy processes.
class StopAll {
 public:
  /// If the sandbox is frozen already, this object never engages, since releasing it would resume every
  /// process.
  explicit StopAll(bool is_frozen_already = false) : is_needed_(!is_frozen_already) {}
  StopAll(const StopAll&) = delete;
  StopAll& operator=(const StopAll&) = delete;
  ~StopAll();

  void engage();

 private:
  bool is_needed_;
  bool is_engaged_ = false;
};

/// Lists every process but the server. Engages `freeze` if they are many and leave the server too little
/// time.
std::vector<ProcessEntry> list_processes(StopAll& freeze);

std::uint64_t ticks_since_boot();

/// A family is the set of processes of one command.
struct CommandProcesses {
  Tag tag = idle_tag;
  /// A process that has lost its tag still counts if it is below `ancestor` and not older than `since`.
  pid_t ancestor = -1;
  std::uint64_t since = 0;
  /// The session's shell is left out, although it carries the tag while it runs the command.
  pid_t spared = -1;

  [[nodiscard]] std::vector<pid_t> members(StopAll& freeze) const;
  /// Stops all members before it kills any, so that none can fork into a slot that another has freed.
  void kill(StopAll& freeze) const;
};

}  // namespace sandboxctl::server
