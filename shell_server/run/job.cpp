#include "run/job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace sandboxctl::server {
namespace {

using namespace std::chrono_literals;

constexpr auto grace_after_term = 500ms;
// For output that is still on its way through a process substitution, which a shell does not wait for.
constexpr auto linger_time = 100ms;
constexpr auto shell_patience = 1s;
// Only a process that is stuck in the kernel outlives SIGKILL.
constexpr auto stop_patience = 30s;
// More than this is likely a fork bomb, which would use the grace to grow.
constexpr std::size_t most_to_ask_nicely = 256;
constexpr std::size_t heavy_output = 256 * KiB, largest_pipe = 1 * MiB;

int exit_code_for(Outcome stop_reason) {
  if (stop_reason == Outcome::timed_out) return 124;
  return 128 + (stop_reason == Outcome::cancelled ? SIGINT : SIGKILL);
}

}  // namespace

std::shared_ptr<Job> Job::create(Supervisor& supervisor, JobListener& listener, std::string label,
                                 std::optional<std::chrono::milliseconds> timeout) {
  auto job = std::make_shared<Job>(supervisor, listener, std::move(label));
  job->self_ = job;
  if (timeout) job->deadline_.start(*timeout);
  supervisor.guard.command_started(job->tag(), [&bomb = *job](bool for_memory) {
    bomb.fate_.out_of_memory = for_memory;
    bomb.stop(Outcome::signaled);
  });
  return job;
}

Job::Job(Supervisor& supervisor, JobListener& listener, std::string label)
    : supervisor_(supervisor),
      listener_(&listener),
      label_(std::move(label)),
      family_{.tag = supervisor.next_tag()},
      outputs_{Output{{}, {supervisor.loop, Readiness::readable, [this] { read_output(Stream::out); }}},
               Output{{}, {supervisor.loop, Readiness::readable, [this] { read_output(Stream::err); }}}},
      breather_(supervisor.loop, [this] { pause_output(output_is_paused_); }),
      input_(supervisor.loop, [this] { input_progressed(); }),
      linger_(supervisor.loop, [this] { finish(); }),
      deadline_(supervisor.loop, [this] { stop(Outcome::timed_out); }),
      stopper_(supervisor.loop, [this] { keep_stopping(); }) {}

void Job::begin(pid_t leader, Stdio streams, ShellHooks hooks) {
  leader_ = leader;
  shell_ = std::move(hooks);
  is_terminal_ = streams.is_terminal;
  family_.ancestor = leader;
  family_.since = ticks_since_boot();
  family_.spared = shell_.interrupt ? leader : -1;
  memory_kills_before_ = supervisor_.cgroup.memory_kills();
  outputs_[0].pipe = std::move(streams.out);
  outputs_[1].pipe = std::move(streams.err);
  pause_output(output_is_paused_);
  if (streams.in) connect_input(std::move(streams.in));
}

void Job::rewind() {
  leader_ = -1;
  shell_ = {};
  for (auto& output : outputs_) {
    output.readable.stop();
    output.pipe.reset();
  }
}

void Job::connect_input(UniqueFd input) {
  input_pipe_ = std::move(input);
  input_.open(input_pipe_.get());
  input_progressed();
}

void Job::write_input(std::string_view bytes) {
  input_unreported_ += bytes.size();
  if (!input_ends_) input_.write(bytes);
  input_progressed();
}

void Job::close_input() {
  // A terminal has no end, only a key for it: once to hand over a line that has no newline, and once more.
  if (is_terminal_ && !input_ends_) write_input("\x04\x04");
  input_ends_ = true;
  input_progressed();
}

void Job::input_progressed() {
  if (input_ends_ && input_pipe_ && input_.held() == 0) {
    input_.close();
    input_pipe_.reset();
  }
  const auto taken = std::exchange(input_unreported_, input_.held()) - input_.held();
  if (taken > 0 && listener_ != nullptr) listener_->on_input_taken(taken);
}

void Job::pause_output(bool paused) {
  output_is_paused_ = paused;
  for (auto& output : outputs_) output.readable.start(paused ? -1 : output.pipe.get());
}

std::size_t Job::read_output(Stream stream) {
  auto& output = outputs_.at(static_cast<std::size_t>(stream));
  const auto taken =
      output.is_roomy && listener_ != nullptr ? listener_->take_output(stream, output.pipe.get()) : 0;
  if (taken > 0) {
    pace_output(output, taken);
    return taken;
  }
  const auto bytes = read_some(output.pipe.get(), read_buffer());
  if (!bytes) {
    output.readable.stop();
    // Closing a terminal would hang up on a process that has only closed its streams.
    if (!is_terminal_) output.pipe.reset();
    if (linger_.is_set() && !has_other_writers()) linger_.start({});
    return 0;
  }
  pace_output(output, bytes->size());
  if (!bytes->empty() && listener_ != nullptr) listener_->on_output(stream, *bytes);
  return bytes->size();
}

// Most programs write a few KiB at a time, and waking for each write costs more than the copying. So a heavy
// writer gets a larger pipe, and a millisecond to fill it.
void Job::pace_output(Output& output, std::size_t just_read) {
  const auto before = std::exchange(output.total, output.total + just_read);
  if (is_terminal_ || output.total < heavy_output) return;
  if (before < heavy_output) output.is_roomy = ::fcntl(output.pipe.get(), F_SETPIPE_SZ, largest_pipe) >= 0;
  if (!output.is_roomy || just_read == read_buffer().size()) return;
  output.readable.stop();
  if (!breather_.is_set()) breather_.start(1ms);
}

// Takes what the command has written, and no more than a pipe can hold: a background job may write on.
void Job::flush_output(Stream stream) {
  auto& output = outputs_.at(static_cast<std::size_t>(stream));
  for (std::size_t total = 0; output.pipe && total < largest_pipe;) {
    const auto count = read_output(stream);
    if (count == 0) break;
    total += count;
  }
  output.readable.stop();
  has_left_writers_ |= static_cast<bool>(output.pipe);
  if (output.pipe && !is_terminal_) supervisor_.drain(std::move(output.pipe));
  output.pipe.reset();
}

void Job::resize(TerminalSize size) const {
  if (is_terminal_) resize_terminal(outputs_[0].pipe.get(), size);
}

void Job::signal(int number) const {
  if (leader_ < 0 || leader_has_ended_) return;
  const pid_t foreground = is_terminal_ ? ::tcgetpgrp(outputs_[0].pipe.get()) : 0;
  // A leader that was only just forked has no group yet.
  if (::killpg(foreground > 1 ? foreground : leader_, number) < 0) ::kill(leader_, number);
}

void Job::abandon() {
  listener_ = nullptr;
  cancel();
}

void Job::stop(Outcome reason) {
  if (is_finished() || stop_reason_ || (leader_has_ended_ && reason != Outcome::signaled)) return;
  linger_.stop();
  stop_reason_ = reason;
  stop_began_ = last_member_seen_ = Clock::now();
  stopper_.start(1ms);
  if (leader_ < 0) return;

  // The shell first, or it would go on to the rest of the line when its child dies.
  if (shell_.interrupt) shell_.interrupt();
  Freeze freeze;
  const auto members = family_.members(freeze);
  if (reason == Outcome::signaled || members.size() > most_to_ask_nicely) {
    family_.kill(freeze);
    return;
  }
  for (const pid_t member : members) {
    if (is_terminal_) ::kill(member, SIGHUP);
    ::kill(member, SIGTERM);
    ::kill(member, SIGCONT);
  }
}

void Job::keep_stopping() {
  const auto now = Clock::now();
  const auto elapsed = now - stop_began_;
  Freeze freeze;
  const bool has_members = leader_ >= 0 && !family_.members(freeze).empty();
  if (leader_ < 0 || (leader_has_ended_ && !has_members) || elapsed > stop_patience) {
    finish();
    return;
  }
  if (shell_.interrupt && !leader_has_ended_) {
    // Again, since one that came before the shell had begun the command was ignored.
    shell_.interrupt();
    if (has_members && elapsed < grace_after_term + shell_patience) last_member_seen_ = now;
    if (now - last_member_seen_ > shell_patience) ::kill(leader_, SIGKILL);
  }
  if (has_members && elapsed > grace_after_term) family_.kill(freeze);
  stopper_.start(std::clamp<Clock::duration>(elapsed, 1ms, 20ms));
}

bool Job::has_other_writers() const {
  return !is_terminal_ && std::ranges::any_of(outputs_, [](const Output& output) {
    pollfd state{.fd = output.pipe.get(), .events = 0, .revents = 0};
    return output.pipe && ::poll(&state, 1, 0) == 0;
  });
}

void Job::leader_ended(int status) {
  if (is_finished() || std::exchange(leader_has_ended_, true)) return;
  fate_.outcome = WIFSIGNALED(status) ? Outcome::signaled : Outcome::exited;
  fate_.exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  if (stop_reason_) {
    keep_stopping();
  } else if (has_other_writers()) {
    deadline_.stop();
    linger_.start(linger_time);
  } else {
    finish();
  }
}

void Job::finish() {
  has_left_writers_ = stop_reason_.has_value();
  flush_output(Stream::out);
  flush_output(Stream::err);
  if (stop_reason_) {
    fate_.outcome = *stop_reason_;
    fate_.exit_code = exit_code_for(*stop_reason_);
  }
  fate_.out_of_memory |=
      leader_ >= 0 && !fate_.ok() && supervisor_.cgroup.memory_kills() > memory_kills_before_;
  fate_.duration = Clock::now() - created_;

  if (auto* listener = wind_up()) listener->on_end(fate_);
  if (label_.empty()) return;
  supervisor_.command_log.add(label_ + " -> " + std::string{to_string(fate_.outcome)} + " " +
                              std::to_string(fate_.exit_code) +
                              (fate_.out_of_memory ? ", out of memory" : ""));
}

void Job::refuse(const Error& error) {
  if (is_finished()) return;
  if (auto* listener = wind_up()) listener->on_failure(error);
}

JobListener* Job::wind_up() {
  deadline_.stop();
  stopper_.stop();
  breather_.stop();
  input_.close();
  input_pipe_.reset();
  supervisor_.guard.command_ended(tag());
  if (shell_.on_finished) supervisor_.loop.post(std::exchange(shell_, {}).on_finished);
  supervisor_.loop.retire(std::exchange(self_, nullptr));
  return std::exchange(listener_, nullptr);
}

}  // namespace sandboxctl::server
