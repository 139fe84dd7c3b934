#include "run/spawn.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <system_error>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "loop/log.h"
#include "system/landlock.h"

namespace sandboxctl::server {
namespace {

constexpr int cannot_run = 126, not_found = 127;

const rlimit& given_descriptor_limit() {
  static const rlimit limit = [] {
    rlimit current{};
    ::getrlimit(RLIMIT_NOFILE, &current);
    return current;
  }();
  return limit;
}

void give(const UniqueFd& file, const Account& owner) {
  check(::fchown(file.get(), owner.uid, owner.gid), "hand over a stream");
}

void connect_pipe(UniqueFd& ours, UniqueFd& theirs, bool we_read, const Account& owner) {
  auto pipe = make_pipe();
  ours = std::move(we_read ? pipe.read : pipe.write);
  theirs = std::move(we_read ? pipe.write : pipe.read);
  set_nonblocking(ours.get());
  give(theirs, owner);
}

// A group can be joined until its last member is reaped, so its founder may end at once.
void join_new_group() {
  const pid_t founder = check(::fork(), "start a process");
  if (founder == 0) ::_exit(EXIT_SUCCESS);
  check(::setpgid(founder, founder), "make a process group");
  check(::setpgid(0, founder), "join a process group");
  TEMP_FAILURE_RETRY(::waitpid(founder, nullptr, 0));
}

void take_stdio(const Stdio& stdio) {
  if (stdio.is_terminal) check(::ioctl(stdio.in.get(), TIOCSCTTY, 0), "take the terminal");
  const int null = open_file("/dev/null", O_RDWR).release();
  int target = 0;
  for (const auto* stream : {&stdio.in, &stdio.out, &stdio.err}) {
    check(::dup2(*stream ? stream->get() : null, target++), "connect a stream");
  }
}

void take_limits(Tag tag) {
  // The server cannot lower its own score without a capability, so everything else is raised above it.
  if (const UniqueFd score{::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)}) {
    std::ignore = ::write(score.get(), "1000", 4);
  }
  // The same for time: this ranks it below the server, and changes nothing outside the sandbox's cgroup.
  std::ignore = ::nice(10);
  const rlimit tagged{.rlim_cur = tag, .rlim_max = RLIM_INFINITY};
  ::setrlimit(RLIMIT_LOCKS, &tagged);
  ::setrlimit(RLIMIT_NOFILE, &given_descriptor_limit());
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) std::ignore = ::signal(number, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

sigset_t only_continue() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGCONT);
  return signals;
}

void await_continue() {
  const auto signals = only_continue();
  TEMP_FAILURE_RETRY(::sigwaitinfo(&signals, nullptr));
}

// The server has one thread, so the child may allocate and throw.
[[noreturn]] void run_child(const Launch& launch, const Stdio& stdio) noexcept {
  try {
    if (launch.leads_session) check(::setsid(), "start a session");
    take_stdio(stdio);
    if (!launch.leads_session) join_new_group();
    take_limits(launch.tag);
    if (launch.account.ruleset) confine(*launch.account.ruleset);
    ::closefrom(STDERR_FILENO + 1);
    if (launch.awaits_continue) await_continue();
    become(launch.account);
    const auto action = "enter " + in_quotes(launch.cwd);
    check(::chdir(launch.cwd.c_str()), action);
    ::clearenv();
    for (const auto& [name, value] : launch.env) ::setenv(name.c_str(), value.c_str(), 1);
    reset_signals();
    ::_exit(launch.main());
  } catch (const std::exception& error) {
    log(error.what());
    ::_exit(cannot_run);
  }
}

}  // namespace

Wiring make_pipes(const Account& owner, bool with_input) {
  Wiring wiring;
  if (with_input) connect_pipe(wiring.ours.in, wiring.theirs.in, false, owner);
  connect_pipe(wiring.ours.out, wiring.theirs.out, true, owner);
  connect_pipe(wiring.ours.err, wiring.theirs.err, true, owner);
  return wiring;
}

Wiring make_terminal(const Account& owner, TerminalSize size) {
  auto master = open_file("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK);
  check(::unlockpt(master.get()), "unlock a terminal");
  // The slave is opened by its name, since gVisor lacks TIOCGPTPEER.
  unsigned number = 0;
  check(::ioctl(master.get(), TIOCGPTN, &number), "name a terminal");
  auto slave = open_file("/dev/pts/" + std::to_string(number), O_RDWR | O_NOCTTY | O_NOFOLLOW);
  give(slave, owner);
  resize_terminal(master.get(), size);
  return {.ours = {.in = duplicate(master.get()), .out = std::move(master), .is_terminal = true},
          .theirs = {duplicate(slave.get()), duplicate(slave.get()), std::move(slave), true}};
}

void resize_terminal(int master, TerminalSize size) {
  const winsize window{.ws_row = size.rows, .ws_col = size.columns, .ws_xpixel = 0, .ws_ypixel = 0};
  ::ioctl(master, TIOCSWINSZ, &window);
}

pid_t spawn(const Launch& launch, const Stdio& stdio) {
  // The child inherits the mask, so a SIGCONT that comes before it waits is kept for it.
  if (const auto signals = only_continue(); launch.awaits_continue)
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  const pid_t child = check(::fork(), "start a process");
  if (child == 0) run_child(launch, stdio);
  return child;
}

void execute(const std::string& program, std::vector<std::string> argv) {
  std::vector<char*> pointers;
  pointers.reserve(argv.size() + 1);
  for (auto& argument : argv) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  ::execvp(program.c_str(), pointers.data());
  const int number = errno;
  log("cannot run " + in_quotes(program) + ": " + std::generic_category().message(number));
  ::_exit(number == ENOENT ? not_found : cannot_run);
}

void raise_descriptor_limit() {
  auto limit = given_descriptor_limit();
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace sandboxctl::server
