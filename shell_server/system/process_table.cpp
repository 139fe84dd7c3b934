#include "system/process_table.h"

#include <unistd.h>

#include <csignal>
#include <ctime>
#include <filesystem>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/deadline.h"
#include "base/fd.h"
#include "base/text.h"

namespace sandboxctl::server {
namespace {

std::optional<Tag> parse_tag(std::string_view limits) {
  constexpr std::string_view label = "Max file locks";
  const auto at = limits.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  const auto rest = trim(limits.substr(at + label.size()));
  const auto soft = parse_integer<Tag>(rest.substr(0, rest.find(' ')));
  return soft && *soft >= idle_tag ? soft : std::nullopt;
}

}  // namespace

std::optional<ProcessEntry> parse_process(pid_t pid, std::string_view stat, std::string_view limits) {
  const auto name_end = stat.rfind(") ");
  if (name_end == std::string_view::npos) return std::nullopt;
  const auto fields = split(stat.substr(name_end + 2), ' ');
  if (fields.size() < 20) return std::nullopt;
  return ProcessEntry{.pid = pid,
                      .parent = parse_integer<pid_t>(fields[1]).value_or(0),
                      .started = parse_integer<std::uint64_t>(fields[19]).value_or(0),
                      .tag = parse_tag(limits)};
}

// Anywhere but as PID 1 of a sandbox, this would stop the user's own programs.
void StopAll::engage() {
  if (is_needed_ && ::getpid() == 1 && !std::exchange(is_engaged_, true)) ::kill(-1, SIGSTOP);
}

StopAll::~StopAll() {
  if (is_engaged_) ::kill(-1, SIGCONT);
}

std::vector<ProcessEntry> list_processes(StopAll& freeze) {
  const Deadline slow{std::chrono::milliseconds{100}};
  std::vector<ProcessEntry> processes;
  const pid_t self = ::getpid();
  for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
    const auto pid = parse_integer<pid_t>(entry.path().filename().native());
    if (!pid || pid == self) continue;
    if (processes.size() >= 64 && slow.passed()) freeze.engage();
    const auto stat = read_whole_file(entry.path() / "stat").value_or("");
    const auto limits = read_whole_file(entry.path() / "limits").value_or("");
    if (const auto process = parse_process(*pid, stat, limits)) processes.push_back(*process);
  }
  return processes;
}

std::uint64_t ticks_since_boot() {
  static const auto per_second = ::sysconf(_SC_CLK_TCK);
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<std::uint64_t>((now.tv_sec * per_second) + (now.tv_nsec * per_second / 1'000'000'000));
}

std::vector<pid_t> CommandProcesses::members(StopAll& freeze) const {
  std::unordered_map<pid_t, ProcessEntry> table;
  for (const auto& process : list_processes(freeze)) table[process.pid] = process;

  // An untagged process belongs with its nearest tagged ancestor. The bound guards against a cycle, which
  // a table that was read over time can hold.
  const auto belongs = [&](const ProcessEntry* process) {
    for (std::size_t depth = 0; depth < table.size(); ++depth) {
      if (process->pid == ancestor) return true;
      if (process->tag) return process->tag == tag;
      const auto parent = table.find(process->parent);
      if (process->started < since || parent == table.end()) return false;
      process = &parent->second;
    }
    return false;
  };

  std::vector<pid_t> found;
  for (const auto& [pid, process] : table) {
    if (pid != spared && belongs(&process)) found.push_back(pid);
  }
  return found;
}

void CommandProcesses::kill(StopAll& freeze) const {
  std::set<pid_t> stopped;
  bool found_more = true;
  for (int pass = 0; pass < 16 && std::exchange(found_more, false); ++pass) {
    for (const pid_t pid : members(freeze)) {
      if (!stopped.insert(pid).second) continue;
      ::kill(pid, SIGSTOP);
      found_more = true;
    }
  }
  for (const pid_t pid : stopped) ::kill(pid, SIGKILL);
}

}  // namespace sandboxctl::server
