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
#include "base/error.h"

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

// Not by fork(), which takes milliseconds in a large process.
pid_t spawn_detached(Subprocess& subprocess, int out) {
  const auto argv = pointers_to(subprocess.argv);
  const auto env = pointers_to(subprocess.env);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  if (out >= 0) ::posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (stream != STDOUT_FILENO || out < 0)
      ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  ::posix_spawn_file_actions_addchdir_np(&actions, "/");
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int failure = ::posix_spawn(&child, argv.front(), &actions, &attributes, argv.data(), env.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) fail_errno("start " + subprocess.argv.front(), failure);
  return child;
}

void reap(pid_t child) { TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0)); }

}  // namespace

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
  int status = 0;
  check(TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)), "wait for a program");
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), read_from_start(out.get()),
          read_from_start(err.get())};
}

void start_peer(Subprocess subprocess, int socket, int err) {
  std::thread{reap, launch_program(subprocess, {socket, socket, err}, Session::own)}.detach();
}

std::future<void> start_detached(Subprocess subprocess, int out) {
  std::promise<void> launch;
  auto launched = launch.get_future();
  std::thread{[subprocess = std::move(subprocess), launch = std::move(launch), out]() mutable {
    try {
      const pid_t child = spawn_detached(subprocess, out);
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
