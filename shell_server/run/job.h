#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <sandboxctl/error.h>
#include <sandboxctl/result.h>

#include "loop/outbox.h"
#include "run/background_output.h"
#include "run/spawn.h"
#include "run/supervisor.h"

namespace sandboxctl::server {

/// Receives a job's events. It gets exactly one of on_end and on_failure, and nothing after that.
class JobListener {
 public:
  JobListener() = default;
  JobListener(const JobListener&) = delete;
  JobListener& operator=(const JobListener&) = delete;
  virtual ~JobListener() = default;

  virtual void on_output(Stream stream, std::string_view bytes) = 0;
  /// May take a heavy writer's output straight from its pipe, in place of on_output. Gives how much it took.
  virtual std::size_t take_output(Stream /*stream*/, int /*pipe*/) { return 0; }
  virtual void on_input_taken(std::size_t /*bytes*/) {}
  virtual void on_end(const Result& exit_status) = 0;
  virtual void on_failure(const Error& error) = 0;
};

/// A job runs one command from request to result. It handles the streams and the time limit, and stops all
/// that the command started. It keeps itself alive until it has finished.
class Job {
 public:
  /// These hooks are set when the job's leader is a session's shell, which outlives the job.
  struct ShellHooks {
    std::function<void()> interrupt{};
    std::function<void()> on_finished{};
    /// This takes over the pipes that background jobs still hold when the command ends.
    BackgroundOutput* background = nullptr;
    /// The job is the shell's startup script, whose result no caller reads.
    bool is_startup = false;
  };

  /// An empty `label` keeps the job out of the log.
  static std::shared_ptr<Job> create(Supervisor& supervisor, JobListener& listener, std::string label,
                                     std::optional<std::chrono::milliseconds> timeout);
  Job(Supervisor& supervisor, JobListener& listener, std::string label);

  // The job's requester calls the following functions.
  void write_input(std::string_view bytes);
  void close_input();
  [[nodiscard]] std::size_t held_input() const { return input_.held(); }
  [[nodiscard]] bool takes_input() const { return !input_ends_ && !input_.is_closed(); }
  [[nodiscard]] pid_t leader() const { return leader_; }
  void pause_output(bool paused);
  void resize(TerminalSize size) const;
  void signal(int number) const;
  void cancel() { stop(Outcome::cancelled); }
  /// Cancels the job, and never calls the listener again.
  void abandon();

  // The session or runner that executes the job calls the following functions.
  [[nodiscard]] Tag tag() const { return processes_.tag; }
  [[nodiscard]] bool is_finished() const { return !self_; }
  [[nodiscard]] bool is_stopping() const { return stop_reason_.has_value(); }
  /// Tells whether the job ended by itself, and every writer has closed its output.
  [[nodiscard]] bool has_freed_output() const { return !has_left_writers_; }
  void begin(pid_t leader, Stdio streams, ShellHooks hooks);
  void begin(pid_t leader, Stdio streams) { begin(leader, std::move(streams), ShellHooks{}); }
  /// Undoes begin(), for a command that never got to run.
  void rewind();
  void connect_input(UniqueFd input);
  /// Records the end of the job's leader. `status` comes from waitpid.
  void leader_ended(int status);
  void note_shell_restart(bool state_lost) {
    exit_status_.shell_restarted = true;
    exit_status_.state_lost |= state_lost;
  }
  /// Adds to the job's stderr what the shell wrote elsewhere.
  void add_error_output(std::string_view bytes);
  /// Fails a job that could not begin.
  void refuse(const Error& error);

 private:
  struct Output {
    UniqueFd pipe;
    Watch readable;
    std::uint64_t total = 0;
    bool has_large_pipe = false;
  };

  std::size_t read_output(Stream stream);
  void pace_output(Output& output, std::size_t just_read);
  void flush_output(Stream stream);
  [[nodiscard]] bool has_other_writers() const;
  void input_progressed();
  void check_deadline();
  void stop(Outcome reason);
  void keep_stopping();
  void finish();
  JobListener* release_resources();

  Supervisor& supervisor_;
  JobListener* listener_;
  std::string label_;
  std::shared_ptr<Job> self_;
  Clock::time_point created_ = Clock::now();

  pid_t leader_ = -1;
  bool leader_has_ended_ = false;
  bool is_terminal_ = false;
  ShellHooks shell_;
  CommandProcesses processes_;
  std::uint64_t memory_kills_before_ = 0;
  Result exit_status_;

  std::array<Output, 2> outputs_;
  Timer read_delay_;
  bool output_is_paused_ = false, has_left_writers_ = true;
  UniqueFd input_pipe_;
  Outbox input_;
  std::size_t input_unreported_ = 0;
  bool input_ends_ = false;

  Timer linger_, deadline_, stopper_;
  std::optional<Outcome> stop_reason_;
  /// These times are on the freezer's clock.
  Clock::time_point due_, stop_began_;
  /// This is when the shell was last seen to have a process of the command to wait for.
  Clock::time_point last_member_seen_;
};

/// This is the requester's handle on a job. Dropping it cancels the job.
class JobHandle {
 public:
  JobHandle() = default;
  explicit JobHandle(std::shared_ptr<Job> job) : job_(std::move(job)) {}
  JobHandle(JobHandle&&) noexcept = default;
  JobHandle& operator=(JobHandle&& other) noexcept {
    std::swap(job_, other.job_);
    return *this;
  }
  ~JobHandle() {
    if (job_) job_->abandon();
  }

  Job* operator->() const { return job_.get(); }
  [[nodiscard]] bool is_running() const { return job_ && !job_->is_finished(); }

 private:
  std::shared_ptr<Job> job_;
};

}  // namespace sandboxctl::server
