#include "base/process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/deadline.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/rollback.h"
#include "base/text.h"

namespace sandboxctl {

const std::string& pid_namespace_identity() {
  static const auto identity = file_identity("/proc/self/ns/pid") + ":";
  return identity;
}

std::string process_identity(pid_t pid) {
  constexpr std::size_t start_time = 20;
  const auto line = read_whole_file("/proc/" + std::to_string(pid) + "/stat").value_or("");
  // The fields are counted from the end of the name, which may hold any character.
  const auto fields = split(std::string_view{line}.substr(line.rfind(')') + 1), ' ');
  return fields.size() > start_time ? pid_namespace_identity() + std::string{fields[start_time]} : "";
}

UniqueFd open_process(pid_t pid) {
  const auto process = ::syscall(SYS_pidfd_open, pid, 0);
  // The last two say that the number is a thread's now, or that the process is being reaped.
  if (process < 0 && errno != ESRCH && errno != EINVAL && errno != ENOENT) fail_errno("watch a process");
  return UniqueFd{static_cast<int>(process)};
}

// A process with several threads cannot make one, so a child does.
UniqueFd make_user_namespace(const std::function<void(pid_t)>& write_maps) {
  const auto child = static_cast<pid_t>(
      check(::syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, nullptr, nullptr, nullptr, nullptr),
            "make a user namespace"));
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (true) ::pause();
  }
  const Rollback end_child{[child] {
    ::kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  }};
  write_maps(child);
  return open_file("/proc/" + std::to_string(child) + "/ns/user", O_RDONLY);
}

// A cgroup stays busy for a moment after its last process has ended. A runtime may have made one inside it.
void remove_cgroup(const std::string& cgroup) {
  const auto is_gone = [&] {
    if (::rmdir(cgroup.c_str()) == 0 || errno != EBUSY) return true;
    std::error_code gone;
    for (const auto& inner : std::filesystem::directory_iterator{cgroup, gone}) ::rmdir(inner.path().c_str());
    return false;
  };
  if (!poll_until(Deadline{std::chrono::seconds{10}}, is_gone))
    fail(ErrorCode::engine_error, "processes are left in " + cgroup, "end them, and run: sandboxctl gc");
}

void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace sandboxctl
