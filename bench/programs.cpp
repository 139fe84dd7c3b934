#include "programs.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <stdexcept>

#include <sandboxctl/units.h>

namespace bench {
namespace {

using sandboxctl::KiB;

struct Child {
  pid_t pid = 0;
  int output = -1;
};

Child launch(Words& argv) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) < 0) throw std::runtime_error{"cannot make a pipe"};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  std::vector<char*> pointers(argv.size() + 1);
  std::ranges::transform(argv, pointers.begin(), [](std::string& word) { return word.data(); });
  Child child{.output = pipe[0]};
  const int failure =
      ::posix_spawnp(&child.pid, argv[0].c_str(), &actions, nullptr, pointers.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);
  if (failure != 0) throw std::runtime_error{"cannot run " + argv[0]};
  return child;
}

}  // namespace

Usage run(Words argv) {
  const auto child = launch(argv);
  thread_local std::array<char, 256 * KiB> buffer;
  Usage usage;
  for (ssize_t count = 0; (count = ::read(child.output, buffer.data(), buffer.size())) > 0;) {
    usage.output_bytes += count;
    usage.output.append(buffer.data(), std::min<std::size_t>(count, (64 * KiB) - usage.output.size()));
  }
  ::close(child.output);
  int status = 0;
  rusage used{};
  ::wait4(child.pid, &status, 0, &used);
  if (status != 0) throw std::runtime_error{argv[0] + " " + argv[1] + " failed"};
  if (usage.output.ends_with('\n')) usage.output.pop_back();
  usage.peak_memory = used.ru_maxrss * KiB;
  return usage;
}

void kill_once_it_speaks(Words argv) {
  const auto child = launch(argv);
  char first = 0;
  const bool has_spoken = ::read(child.output, &first, 1) == 1;
  ::kill(child.pid, SIGKILL);
  ::waitpid(child.pid, nullptr, 0);
  ::close(child.output);
  if (!has_spoken) throw std::runtime_error{argv[0] + " " + argv[1] + " failed"};
}

}  // namespace bench
