#include "support/program.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::test {

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Program::Program(const Words& argv, const std::string& input, const Pipe* terminal) {
  const UniqueFd in{::memfd_create("stdin", MFD_CLOEXEC)};
  write_all(in.get(), input, "stdin");
  ::lseek(in.get(), 0, SEEK_SET);
  auto out = make_pipe();
  auto err = make_pipe();
  auto words = argv;
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });

  pid_ = check(::fork(), "fork");
  if (pid_ == 0) {
    ::setsid();
    if (terminal != nullptr) ::ioctl(terminal->write.get(), TIOCSCTTY, 0);
    int target = 0;
    for (const int fd : {in.get(), out.write.get(), err.write.get()}) {
      ::dup2(terminal != nullptr ? terminal->write.get() : fd, target++);
    }
    for (const int number : {SIGPIPE, SIGHUP}) std::ignore = ::signal(number, SIG_DFL);
    ::execvp(pointers[0], pointers.data());
    ::_exit(127);
  }
  out_ = terminal != nullptr ? duplicate(terminal->read.get()) : std::move(out.read);
  err_ = std::move(err.read);
  ended_.reset(static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0)));
}

Program::~Program() {
  if (pid_ < 0) return;
  signal(SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Program::signal(int number) const {
  if (pid_ > 0) ::kill(pid_, number);
}

// Gives false once the program has ended and left nothing to read.
bool Program::read_more() {
  std::array polled{pollfd{out_.get(), POLLIN, 0}, pollfd{err_.get(), POLLIN, 0},
                    pollfd{ended_.get(), POLLIN, 0}};
  if (::poll(polled.data(), polled.size(), static_cast<int>(io_timeout.count())) == 0) {
    throw std::runtime_error{"the program hangs after printing:\n" + so_far_.out + so_far_.err};
  }
  std::array<char, 65536> buffer{};
  const auto take = [&](const pollfd& state, UniqueFd& from, std::string& text) {
    if (state.revents == 0) return;
    const auto bytes = read_some(from.get(), buffer);
    text += bytes.value_or("");
    if (!bytes) from.reset();
  };
  take(polled[0], out_, so_far_.out);
  take(polled[1], err_, so_far_.err);
  return polled[0].revents != 0 || polled[1].revents != 0 || polled[2].revents == 0;
}

void Program::expect(const std::string& text) {
  while (!contains(so_far_.err, text)) {
    if (const auto at = so_far_.out.find(text, matched_); at != std::string::npos) {
      matched_ = at + text.size();
      return;
    }
    if (!read_more())
      throw std::runtime_error{"no " + in_quotes(text) + " in:\n" + so_far_.out + so_far_.err};
  }
}

Finished Program::finish() {
  while (read_more()) {
  }
  int status = 0;
  ::waitpid(std::exchange(pid_, -1), &status, 0);
  so_far_.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return so_far_;
}

Finished run(const Words& argv, const std::string& input) { return Program{argv, input}.finish(); }

std::string output_of(const Words& argv) {
  const auto finished = run(argv);
  if (finished.status != 0) throw std::runtime_error{join(argv, " ") + " failed:\n" + finished.err};
  return std::string{trim(finished.out)};
}

}  // namespace sandboxctl::test
