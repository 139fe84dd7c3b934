#pragma once

#include <deque>
#include <memory>
#include <string>

#include "run/command_context.h"
#include "run/job.h"
#include "run/session_files.h"
#include "run/shell_reports.h"
#include "wire/output_buffer.h"

namespace sandboxctl::server {

/// A session is a persistent bash and its queue of commands. A shell that dies is replaced, with its saved
/// state, when the next command comes. docs/design/architecture.md explains the method.
class Session : public std::enable_shared_from_this<Session>, private JobListener {
 public:
  /// `on_saved` is called each time the shell has saved its state.
  Session(Supervisor& supervisor, const CommandContext& context, std::function<void()> on_saved);

  void enqueue(std::shared_ptr<Job> job, std::string line, bool has_input);
  /// Starts the shell before a command needs it.
  void warm_up();
  /// Cancels the commands and kills the shell. The session keeps itself alive until that is done.
  void close();

  [[nodiscard]] SessionFiles& files() { return files_; }

  /// Gives the path of a bashrc that turns a shell on a terminal into a copy of this one.
  [[nodiscard]] std::string write_terminal_rc(const std::string& terminal_type) const;

 private:
  struct Command {
    std::shared_ptr<Job> job;
    std::string line;
    bool has_input = false;
    int lost_shells = 0;
    bool is_startup = false;
  };

  void advance();
  void start_shell();
  void dispatch(const Command& command);
  void send_to_shell(const std::string& lines) const;
  void read_reports();
  void pass_on_exit_trap_output();
  void command_ended(int status);
  void check_shell();
  void shell_changed(int status);
  bool hand_to_next_shell();
  void kill_shell();
  [[nodiscard]] std::string startup_script() const;

  // The startup script is a job too, and the session listens to it.
  void on_output(Stream stream, std::string_view bytes) override;
  void on_end(const Result& exit_status) override;
  void on_failure(const Error& error) override;

  Supervisor& supervisor_;
  const CommandContext& context_;
  std::function<void()> on_saved_;
  SessionFiles files_;
  ShellReportReader report_reader_;
  Watch reports_readable_;
  Timer checkup_;
  BackgroundOutput background_{supervisor_};
  /// Holds what came through the reports FIFO since the current command was sent. Our EXIT trap's report
  /// clears it.
  std::string shell_output_;

  pid_t shell_ = -1;
  UniqueFd shell_input_;
  bool restart_is_untold_ = false, loss_is_untold_ = false;
  int last_status_ = 0;
  wire::OutputBuffer startup_output_{0, 0};
  bool is_starting_ = false;
  bool startup_restores_ = false;

  std::deque<Command> queue_;
  std::shared_ptr<Job> current_;
  /// Holds the current command until the shell reports that it has started it.
  std::optional<Command> unbegun_;
  bool awaits_report_ = false;
  bool probe_was_sent_ = false;
  bool may_set_exit_trap_ = false;
  /// The stdin FIFO is held here until the shell has opened it, since closing it earlier would lose the data.
  UniqueFd pending_input_;
  std::shared_ptr<Session> closing_;
};

}  // namespace sandboxctl::server
