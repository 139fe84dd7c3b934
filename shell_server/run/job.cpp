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
constexpr auto shell_timeout = 1s;
constexpr auto longest_stop_check = 20ms;
// Only a process that is stuck in the kernel outlives SIGKILL.
constexpr auto stop_timeout = 30s;
// More than this is likely a fork bomb, which would use the grace to grow.
constexpr std::size_t max_to_ask_nicely = 256;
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
  if (timeout) {
    job->due_ = supervisor.freezer.now() + *timeout;
    job->deadline_.start(*timeout);
  }
  supervisor.overload_monitor.command_started(job->tag(), [&bomb = *job](bool for_memory) {
    bomb.exit_status_.out_of_memory = for_memory;
    bomb.stop(Outcome::signaled);
  });
  return job;
}

Job::Job(Supervisor& supervisor, JobListener& listener, std::string label)
    : supervisor_(supervisor),
      listener_(&listener),
      label_(std::move(label)),
      processes_{.tag = supervisor.next_tag()},
      outputs_{Output{{}, {supervisor.loop, Readiness::readable, [this] { read_output(Stream::out); }}},
               Output{{}, {supervisor.loop, Readiness::readable, [this] { read_output(Stream::err); }}}},
      read_delay_(supervisor.loop, [this] { pause_output(output_is_paused_); }),
      input_(supervisor.loop, [this] { input_progressed(); }),
      linger_(supervisor.loop, [this] { finish(); }),
      deadline_(supervisor.loop, [this] { check_deadline(); }),
      stopper_(supervisor.loop, [this] { keep_stopping(); }) {}

void Job::begin(pid_t leader, Stdio streams, ShellHooks hooks) {
  leader_ = leader;
  shell_ = std::move(hooks);
  is_terminal_ = streams.is_terminal;
  processes_.ancestor = leader;
  processes_.since = ticks_since_boot();
  processes_.spared = shell_.interrupt ? leader : -1;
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
      output.has_large_pipe && listener_ != nullptr ? listener_->take_output(stream, output.pipe.get()) : 0;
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
  if (before < heavy_output)
    output.has_large_pipe = ::fcntl(output.pipe.get(), F_SETPIPE_SZ, largest_pipe) >= 0;
  if (!output.has_large_pipe || just_read == read_buffer().size()) return;
  output.readable.stop();
  if (!read_delay_.is_set()) read_delay_.start(1ms);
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
  if (output.pipe && shell_.background != nullptr) shell_.background->follow(std::move(output.pipe));
  if (output.pipe && !is_terminal_) supervisor_.drain(std::move(output.pipe));
  output.pipe.reset();
}

void Job::add_error_output(std::string_view bytes) {
  for (std::size_t total = 0, count = 1; outputs_[1].pipe && count > 0 && total < largest_pipe;
       total += count)
    count = read_output(Stream::err);
  if (!bytes.empty() && listener_ != nullptr) listener_->on_output(Stream::err, bytes);
}

void Job::resize(TerminalSize size) const {
  if (is_terminal_) resize_terminal(outputs_[0].pipe.get(), size);
}

void Job::signal(int number) const {
  if (leader_ < 0 || leader_has_ended_) return;
  // SIGCONT would end a freeze, and the end of a freeze would undo a stop.
  if (supervisor_.freezer.is_held()) {
    supervisor_.freezer.when_thawed([job = std::weak_ptr{self_}, number] {
      if (const auto alive = job.lock()) alive->signal(number);
    });
    return;
  }
  const pid_t foreground = is_terminal_ ? ::tcgetpgrp(outputs_[0].pipe.get()) : 0;
  // A leader that was only just forked has no group yet.
  if (::killpg(foreground > 1 ? foreground : leader_, number) < 0) ::kill(leader_, number);
}

void Job::abandon() {
  listener_ = nullptr;
  cancel();
}

void Job::check_deadline() {
  if (const auto left = due_ - supervisor_.freezer.now(); left > 0s) {
    deadline_.start(std::max<Clock::duration>(left, longest_stop_check));
  } else {
    stop(Outcome::timed_out);
  }
}

void Job::stop(Outcome reason) {
  if (is_finished() || stop_reason_ || (leader_has_ended_ && reason != Outcome::signaled)) return;
  linger_.stop();
  stop_reason_ = reason;
  stop_began_ = last_member_seen_ = supervisor_.freezer.now();
  stopper_.start(1ms);
  if (leader_ < 0) return;

  // The shell first, or it would go on to the rest of the line when its child dies.
  if (shell_.interrupt) shell_.interrupt();
  const bool is_frozen = supervisor_.freezer.is_frozen();
  StopAll freeze{is_frozen};
  const auto members = processes_.members(freeze);
  if (reason == Outcome::signaled || (members.size() > max_to_ask_nicely && !is_frozen)) {
    processes_.kill(freeze);
    return;
  }
  for (const pid_t member : members) {
    if (is_terminal_) ::kill(member, SIGHUP);
    ::kill(member, SIGTERM);
    supervisor_.freezer.resume(member);
  }
}

void Job::keep_stopping() {
  const auto now = supervisor_.freezer.now();
  const auto elapsed = now - stop_began_;
  const bool is_frozen = supervisor_.freezer.is_frozen();
  StopAll freeze{is_frozen};
  const bool has_members = leader_ >= 0 && !processes_.members(freeze).empty();
  if (leader_ < 0 || (leader_has_ended_ && !has_members) || elapsed > stop_timeout) {
    finish();
    return;
  }
  if (shell_.interrupt && !leader_has_ended_) {
    // Again, since one that came before the shell had begun the command was ignored.
    shell_.interrupt();
    if (has_members && elapsed < grace_after_term + shell_timeout) last_member_seen_ = now;
    if (now - last_member_seen_ > shell_timeout) ::kill(leader_, SIGKILL);
  }
  if (has_members && elapsed > grace_after_term) processes_.kill(freeze);
  stopper_.start(is_frozen ? longest_stop_check
                           : std::clamp<Clock::duration>(elapsed, 1ms, longest_stop_check));
}

bool Job::has_other_writers() const {
  return !is_terminal_ && std::ranges::any_of(outputs_, [](const Output& output) {
    pollfd state{.fd = output.pipe.get(), .events = 0, .revents = 0};
    return output.pipe && ::poll(&state, 1, 0) == 0;
  });
}

void Job::leader_ended(int status) {
  if (is_finished() || std::exchange(leader_has_ended_, true)) return;
  exit_status_.outcome = WIFSIGNALED(status) ? Outcome::signaled : Outcome::exited;
  exit_status_.exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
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
  if (shell_.background != nullptr && listener_ != nullptr && !shell_.is_startup)
    exit_status_.background_output = shell_.background->take();
  flush_output(Stream::out);
  flush_output(Stream::err);
  if (stop_reason_) {
    exit_status_.outcome = *stop_reason_;
    exit_status_.exit_code = exit_code_for(*stop_reason_);
  }
  exit_status_.out_of_memory |=
      leader_ >= 0 && !exit_status_.ok() && supervisor_.cgroup.memory_kills() > memory_kills_before_;
  exit_status_.duration = Clock::now() - created_;

  if (!label_.empty()) supervisor_.on_command_end();
  if (auto* listener = release_resources()) listener->on_end(exit_status_);
  if (label_.empty()) return;
  supervisor_.command_log.add(label_ + " -> " + std::string{to_string(exit_status_.outcome)} + " " +
                              std::to_string(exit_status_.exit_code) +
                              (exit_status_.out_of_memory ? ", out of memory" : ""));
}

void Job::refuse(const Error& error) {
  if (is_finished()) return;
  if (auto* listener = release_resources()) listener->on_failure(error);
}

JobListener* Job::release_resources() {
  deadline_.stop();
  stopper_.stop();
  read_delay_.stop();
  input_.close();
  input_pipe_.reset();
  supervisor_.overload_monitor.command_ended(tag());
  if (shell_.on_finished) supervisor_.loop.post(std::exchange(shell_, {}).on_finished);
  supervisor_.loop.retire(std::exchange(self_, nullptr));
  return std::exchange(listener_, nullptr);
}

}  // namespace sandboxctl::server
