#include "system/run_states.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <optional>

#include "base/fd.h"
#include "base/rollback.h"
#include "base/text.h"
#include "system/process_table.h"

namespace sandboxctl::server {
namespace {

struct RunState {
  bool runs = false, is_busy = false;
  pid_t parent = 0;
  bool has_executed = true;
  bool has_other_threads = false;
};

std::optional<RunState> read_run_state(const std::filesystem::path& task) {
  constexpr unsigned forked_without_exec = 0x40;  // PF_FORKNOEXEC
  const auto stat = read_whole_file(task / "stat").value_or("");
  const auto name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const auto fields = split(std::string_view{stat}.substr(name_end + 2), ' ');
  if (fields.size() < 18) return std::nullopt;
  return RunState{.runs = !contains("TtZX", fields[0]),
                  .is_busy = contains("RD", fields[0]),
                  .parent = parse_integer<pid_t>(fields[1]).value_or(0),
                  .has_executed = (parse_integer<unsigned>(fields[6]).value_or(0) & forked_without_exec) == 0,
                  .has_other_threads = fields[17] != "1"};
}

bool has_thread(const std::filesystem::path& process, bool RunState::* quality) {
  std::error_code gone;
  for (std::filesystem::directory_iterator task{process / "task", gone}, end; task != end;
       task.increment(gone)) {
    if (const auto state = read_run_state(task->path()); state && *state.*quality) return true;
  }
  return false;
}

// Only the engine can start a process with no parent in the sandbox. One that it is still setting up may
// become a tunnel.
bool may_be_tunnel(const std::filesystem::path& process, const RunState& state) {
  if (state.parent != 0) return false;
  const auto words = read_whole_file(process / "cmdline").value_or("");
  return !state.has_executed || words.empty() || words.ends_with(std::string_view{"\0relay\0", 7});
}

}  // namespace

std::map<pid_t, pid_t> running_processes() {
  std::map<pid_t, pid_t> running;
  const pid_t self = ::getpid();
  for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
    const auto pid = parse_integer<pid_t>(entry.path().filename().native());
    if (!pid || pid == self) continue;
    const auto state = read_run_state(entry.path());
    if (!state || may_be_tunnel(entry.path(), *state)) continue;
    if (state->runs || (state->has_other_threads && has_thread(entry.path(), &RunState::runs))) {
      running[*pid] = state->parent;
    }
  }
  return running;
}

bool has_busy_thread() {
  return std::ranges::any_of(running_processes(), [](const auto& process) {
    return has_thread("/proc/" + std::to_string(process.first), &RunState::is_busy);
  });
}

// All are stopped first, so that none forks while the table is read.
void kill_all_but_tunnels() {
  StopAll stop;
  stop.engage();
  // A server that has no descriptor left for the table must still end everything.
  Rollback kill_all{[] { ::kill(-1, SIGKILL); }};
  std::error_code failure;
  for (std::filesystem::directory_iterator entry{"/proc", failure}, end; entry != end;
       entry.increment(failure)) {
    const auto pid = parse_integer<pid_t>(entry->path().filename().native());
    if (!pid || pid == ::getpid()) continue;
    const auto state = read_run_state(entry->path());
    if (!state || !may_be_tunnel(entry->path(), *state)) ::kill(*pid, SIGKILL);
  }
  if (!failure) kill_all.cancel();
}

}  // namespace sandboxctl::server
