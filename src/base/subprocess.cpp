#include "base/subprocess.h"

#include <fcntl.h>
#include <grp.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "base/deadline.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace sandboxctl {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

bool become(Identity user) {
  return ::setgroups(0, nullptr) == 0 && ::setgid(user.gid) == 0 && ::setuid(user.uid) == 0;
}

enum class Session { ours, own };

pid_t launch_program(Subprocess& subprocess, std::array<int, 3> streams, Session session) {
  const auto argv = pointers_to(subprocess.argv);
  const auto env = pointers_to(subprocess.env);
  const pid_t child = check(::fork(), "start a process");
  if (child != 0) return child;
  // Other threads may have held locks, so nothing here allocates.
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (session == Session::own) ::setsid();
  for (int stream = 0; const int fd : streams) ::dup2(fd, stream++);
  if (::chdir(subprocess.cwd.c_str()) == 0 && (!subprocess.user || become(*subprocess.user))) {
    ::execvpe(argv.front(), argv.data(), env.data());
  }
  ::_exit(127);
}

bool has_ended(pid_t child) {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
         info.si_pid != 0;
}

void reap(pid_t child) { TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0)); }

}  // namespace

// This does not use fork(), which takes milliseconds in a large process.
pid_t spawn_program(Subprocess subprocess, const std::vector<int>& descriptors) {
  const auto argv = pointers_to(subprocess.argv);
  const auto env = pointers_to(subprocess.env);
  const auto count = static_cast<int>(descriptors.size());
  // Each is first moved above the numbers that they are to get, so that none overwrites another.
  std::vector<UniqueFd> moved;
  moved.reserve(descriptors.size());
  for (const int fd : descriptors)
    moved.emplace_back(fd < 0 ? -1 : check(::fcntl(fd, F_DUPFD_CLOEXEC, count), "pass on a descriptor"));

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < count; ++target) {
    if (moved[target]) {
      ::posix_spawn_file_actions_adddup2(&actions, moved[target].get(), target);
    } else {
      ::posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
    }
  }
  ::posix_spawn_file_actions_addclosefrom_np(&actions, count);
  ::posix_spawn_file_actions_addchdir_np(&actions, "/");
  sigset_t all;
  ::sigfillset(&all);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  int failure = 0;
  // A program that was just written is busy while a child of another thread still has it open.
  poll_until(Deadline{std::chrono::seconds{5}}, [&] {
    failure = ::posix_spawn(&child, argv.front(), &actions, &attributes, argv.data(), env.data());
    return failure != ETXTBSY;
  });
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) fail_errno("start " + subprocess.argv.front(), failure);
  return child;
}

int wait_for_program(pid_t child, const std::stop_token& stop) {
  siginfo_t end{};
  {
    // The child is reaped only afterwards, so its number cannot be another's when the signal goes.
    const std::stop_callback interrupt{stop, [child] { ::kill(-child, SIGTERM); }};
    check(TEMP_FAILURE_RETRY(::waitid(P_PID, static_cast<id_t>(child), &end, WEXITED | WNOWAIT)),
          "wait for a program");
  }
  reap(child);
  return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}

std::optional<std::filesystem::path> find_installed(const std::string& program) {
  const auto folders = variable("PATH").value_or("") + ":" + default_search_path;
  for (const std::filesystem::path folder : split(folders, ':')) {
    if (folder.is_absolute() && ::access((folder / program).c_str(), X_OK) == 0) return folder / program;
  }
  return std::nullopt;
}

// Its streams are files rather than pipes, so that neither side can block the other.
SubprocessEnd run_subprocess(Subprocess subprocess) {
  const auto in = subprocess.input_fd >= 0 ? duplicate(subprocess.input_fd) : make_memory_file();
  write_all(in.get(), subprocess.input, "a program's input");
  ::lseek(in.get(), 0, SEEK_SET);
  const auto out = make_memory_file();
  const auto err = make_memory_file();
  const pid_t child = launch_program(subprocess, {in.get(), out.get(), err.get()}, Session::ours);
  if (subprocess.timeout && !poll_until(Deadline{*subprocess.timeout}, [&] { return has_ended(child); })) {
    ::kill(child, SIGKILL);
  }
  return {wait_for_program(child), read_from_start(out.get()), read_from_start(err.get())};
}

void start_peer(Subprocess subprocess, int socket, int err) {
  std::thread{reap, launch_program(subprocess, {socket, socket, err}, Session::own)}.detach();
}

std::future<void> start_detached(Subprocess subprocess, int out) {
  std::promise<void> launch;
  auto launched = launch.get_future();
  std::thread{[subprocess = std::move(subprocess), launch = std::move(launch), out]() mutable {
    try {
      const int in = subprocess.input_fd;
      const pid_t child = spawn_program(std::move(subprocess), {in, out, -1});
      launch.set_value();
      reap(child);
    } catch (const std::exception&) {
      launch.set_exception(std::current_exception());
    }
  }}.detach();
  return launched;
}

std::vector<std::string> own_environment() {
  std::vector<std::string> env;
  for (char* const* entry = environ; *entry != nullptr; ++entry) env.emplace_back(*entry);
  return env;
}

}  // namespace sandboxctl
