#include "run/session.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "loop/log.h"
#include "run/shell_lines.h"

namespace sandboxctl {
namespace embedded {
std::string_view shell_driver();
}

namespace server {
namespace {

using namespace std::chrono_literals;

// As in shell_driver.bash. Linux never sends this one, and unlike a real-time signal it keeps its number
// under QEMU.
constexpr int interrupt_signal = SIGSTKFLT;
constexpr auto checkup_interval = 250ms;
constexpr auto startup_timeout = 60s;
constexpr std::size_t max_trap_output = 256 * KiB;

}  // namespace

Session::Session(Supervisor& supervisor, const CommandContext& context, std::function<void()> on_saved)
    : supervisor_(supervisor),
      context_(context),
      on_saved_(std::move(on_saved)),
      files_(context.default_account().gid),
      reports_readable_(supervisor.loop, Readiness::readable, [this] { read_reports(); }),
      checkup_(supervisor.loop, [this] { check_shell(); }) {
  files_.write("driver", embedded::shell_driver());
  reports_readable_.start(files_.reports());
}

void Session::enqueue(std::shared_ptr<Job> job, std::string line, bool has_input) {
  std::erase_if(queue_, [](const Command& command) { return command.job->is_finished(); });
  queue_.push_back({std::move(job), std::move(line), has_input});
  // Later, so that the listener never hears of a job before it holds the handle.
  supervisor_.loop.post([self = shared_from_this()] { self->advance(); });
}

void Session::warm_up() {
  try {
    if (shell_ < 0) start_shell();
  } catch (const Error& error) {
    log(error.what());
  }
}

void Session::close() {
  closing_ = shared_from_this();
  for (const auto& command : std::exchange(queue_, {})) command.job->cancel();
  if (current_) current_->cancel();
  advance();
}

void Session::advance() {
  if (current_ && !current_->is_finished()) return;
  // A job finishes without a report only when it has given up on the shell.
  if (std::exchange(awaits_report_, false) || closing_) kill_shell();
  if (current_ && current_->has_freed_output()) files_.free_streams();
  current_.reset();
  unbegun_.reset();
  files_.remove_script();  // it may be sensitive
  if (closing_) supervisor_.loop.retire(std::exchange(closing_, nullptr));

  while (!current_ && !queue_.empty()) {
    const auto job = queue_.front().job;
    try {
      if (!job->is_finished() && !job->is_stopping()) {
        if (shell_ < 0) start_shell();
        if (current_) return;  // the startup script goes first
        if (std::exchange(restart_is_untold_, false))
          job->note_shell_restart(std::exchange(loss_is_untold_, false));
        dispatch(queue_.front());
        unbegun_ = std::move(queue_.front());
      }
    } catch (const std::exception&) {
      job->refuse(current_error());
    }
    queue_.pop_front();
  }
  // While the client is reading its result, rather than while it waits for the next.
  if (!current_) files_.ready_streams();
}

// Interactive mode is what survives a syntax error and SIGINT.
void Session::start_shell() {
  auto input = make_pipe();
  set_nonblocking(input.write.get());
  const auto main = [bash = CommandContext::bash()]() -> int {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    // By its path, or it would search PATH for itself.
    execute(bash, {bash, "--norc", "--noprofile", "--noediting", "+H", "-i"});
  };
  const auto& agent = context_.default_account();
  shell_ = supervisor_.spawn_command(
      {.account = agent, .env = context_.environment(agent, std::nullopt), .main = main},
      {.in = std::move(input.read)});
  shell_input_ = std::move(input.write);
  supervisor_.children.watch(shell_, [this](int status) { shell_changed(status); });
  send_to_shell(". " + files_.path("driver") + "; __sbx_attach " + files_.folder() + "\n");

  startup_restores_ = files_.saved_state().has_value();
  startup_output_ = wire::OutputBuffer::halves(8 * KiB);
  const auto job = Job::create(supervisor_, *this, "", startup_timeout);
  try {
    dispatch({.job = job, .line = startup_script(), .is_startup = true});
    is_starting_ = true;
  } catch (const std::exception&) {
    job->abandon();
    kill_shell();
    throw;
  }
}

// A line of --init that fails is an error in a new session. In a replaced shell it must not cost the state.
std::string Session::startup_script() const {
  const auto state = files_.saved_state();
  auto script = "cd -- " + shell_quote(context_.workdir()) + " || cd; OLDPWD=\n";
  for (const auto& line : context_.init_lines()) {
    script += "\\builtin eval " + shell_quote(line) + (state ? " || ((1))\n" : " || \\builtin return\n");
  }
  if (!state) return script;

  script += "\\__sbx_clear";
  for (const auto& variable : context_.environment(context_.default_account(), std::nullopt)) {
    script += " " + shell_quote(variable.first);
  }
  // Bash's own read-only variables fail to load, as they should.
  return script + " 2>/dev/null\n\\builtin . " + *state + " 2>/dev/null\n";
}

std::string Session::write_terminal_rc(const std::string& terminal_type) const {
  auto script = ". " + files_.path("driver") + "\n" + startup_script();
  auto attended = context_.environment(context_.default_account(), terminal_type);
  for (const auto& [name, value] : context_.environment(context_.default_account(), std::nullopt)) {
    const auto wanted = attended.find(name);
    if (wanted == attended.end()) {
      script += "unset -v " + shell_quote(name) + "\n";
    } else if (wanted->second != value) {
      script += "export " + shell_quote(name + "=" + wanted->second) + "\n";
    }
  }
  script += R"(set +euxv; shopt -s promptvars; PS1='\u@\h:\w\$ '; [[ ! -r ~/.bashrc ]] || . ~/.bashrc)";
  files_.write("terminal-rc", script + "\n");
  return files_.path("terminal-rc");
}

void Session::dispatch(const Command& command) {
  files_.write_script(command.line);
  auto streams = files_.take_streams(command.has_input);
  pending_input_ = std::move(streams.in);
  send_to_shell(driving_lines({.folder = files_.folder(),
                               .script = command.line,
                               .tag = command.job->tag(),
                               .state_slot = files_.spare_slot(),
                               .last_status = last_status_,
                               .has_input = command.has_input}));

  current_ = command.job;
  awaits_report_ = true;
  probe_was_sent_ = false;
  shell_output_.clear();
  may_set_exit_trap_ = contains(command.line, "EXIT");
  checkup_.start(checkup_interval);
  current_->begin(shell_, std::move(streams),
                  {.interrupt = [shell = shell_] { ::kill(shell, interrupt_signal); },
                   .on_finished = [self = shared_from_this()] { self->advance(); },
                   .background = &background_,
                   .is_startup = command.is_startup});
}

// The lines are short enough to go whole. If the shell is dead, its end is reported instead.
void Session::send_to_shell(const std::string& lines) const {
  std::ignore = ::write(shell_input_.get(), lines.data(), lines.size());
}

void Session::read_reports() {
  const auto bytes = read_some(files_.reports(), read_buffer()).value_or("");
  if (awaits_report_ && shell_output_.size() <= max_trap_output) shell_output_.append(bytes);
  for (const auto& report : report_reader_.feed(bytes)) {
    if (!awaits_report_) break;
    if (report.saved) {
      files_.accept_state();
      on_saved_();
    }
    if (report.unsaved) files_.note_failed_save();
    if ((report.saved || report.unsaved) && !report.ended) shell_output_.clear();
    if (report.started == current_->tag()) {
      unbegun_.reset();
      if (pending_input_) current_->connect_input(std::move(pending_input_));
    }
    if (report.ended != current_->tag()) continue;
    if (!report.saved) files_.clear_spare_slot();
    command_ended(report.status);
  }
}

// When `set -e` ends a shell, it has undone the command's redirections before it runs the EXIT trap.
void Session::pass_on_exit_trap_output() {
  if (current_->is_stopping()) return;
  if (shell_output_.size() > max_trap_output)
    shell_output_ += "\n[the rest of the trap's output is left out]\n";
  std::string_view text = shell_output_;
  // Our own lines come first, and under `set -x` the last of them sources the command.
  const auto started = text.find("\nstarted " + std::to_string(current_->tag()) + "\n");
  if (started == std::string_view::npos) return;
  const auto traced = text.find("builtin . " + files_.folder(), started);
  text.remove_prefix(text.find('\n', traced != std::string_view::npos ? traced : started + 1) + 1);
  current_->add_error_output(text);
}

void Session::command_ended(int status) {
  // A shell that could not even set up the streams is replaced, and the command goes to the next.
  if (unbegun_ && !current_->is_stopping()) {
    if (shell_ > 0) ::kill(shell_, SIGKILL);
    return;
  }
  awaits_report_ = false;
  checkup_.stop();
  if (!is_starting_) last_status_ = status;
  // The trap of a subshell writes here too. Our own lines and a prompt may follow it.
  if (may_set_exit_trap_) {
    const auto ours = std::min(shell_output_.rfind("\nended "), shell_output_.find("__sbx_end"));
    if (ours != std::string::npos && ours > 0) shell_output_.resize(shell_output_.rfind('\n', ours - 1) + 1);
    pass_on_exit_trap_output();
  }
  current_->leader_ended(W_EXITCODE(status, 0));
}

// The shell reads a further, empty line only when it is done with the command. If it has read that and
// not reported, the agent has broken the driver, and no report will ever come.
void Session::check_shell() {
  if (!awaits_report_) return;
  checkup_.start(checkup_interval);
  if (unread_bytes(shell_input_.get()) > 0) return;
  if (!std::exchange(probe_was_sent_, true)) {
    send_to_shell("\n");
    return;
  }
  read_reports();
  if (awaits_report_ && shell_ > 0) ::kill(shell_, SIGKILL);
}

void Session::shell_changed(int status) {
  if (WIFSTOPPED(status)) {
    supervisor_.freezer.resume(shell_);
    return;
  }
  shell_ = -1;
  shell_input_.reset();
  read_reports();
  restart_is_untold_ = true;
  loss_is_untold_ |= files_.has_stale_state();
  if (!std::exchange(awaits_report_, false) || hand_to_next_shell()) return;
  pass_on_exit_trap_output();
  if (!is_starting_) {
    restart_is_untold_ = false;
    last_status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  current_->note_shell_restart(!is_starting_ && std::exchange(loss_is_untold_, false));
  current_->leader_ended(status);
}

// A shell can be doomed by one command, and yet die only when the next has been sent to it. If a fresh
// shell does no better, the saved state is what is wrong.
bool Session::hand_to_next_shell() {
  if (!unbegun_ || current_->is_stopping() || ++unbegun_->lost_shells > 2) return false;
  if (unbegun_->lost_shells == 2) {
    files_.discard_state();
    loss_is_untold_ = true;
  }
  std::exchange(current_, nullptr)->rewind();
  queue_.push_front(std::move(*unbegun_));
  advance();
  return true;
}

void Session::kill_shell() {
  if (shell_ < 0) return;
  supervisor_.children.forget(shell_);
  ::kill(std::exchange(shell_, -1), SIGKILL);
  shell_input_.reset();
  restart_is_untold_ = true;
  loss_is_untold_ |= files_.has_stale_state();
}

void Session::on_output(Stream /*stream*/, std::string_view bytes) { startup_output_.append(bytes); }

void Session::on_end(const Result& exit_status) {
  is_starting_ = false;
  const bool shell_lives = exit_status.outcome == Outcome::exited && !exit_status.shell_restarted;
  if (shell_lives && (exit_status.ok() || startup_restores_)) return;

  kill_shell();
  files_.discard_state();
  // State that cannot be loaded is given up, and the next shell starts without it.
  restart_is_untold_ = loss_is_untold_ = startup_restores_;
  if (startup_restores_) return;
  const auto how = exit_status.outcome == Outcome::timed_out
                       ? "timed out"
                       : "gave status " + std::to_string(exit_status.exit_code);
  on_failure(
      {ErrorCode::init_failed,
       "starting the shell " + how + "\n" + std::string{trim(startup_output_.slice(0))},
       context_.init_lines().empty() ? "check that the image's bash runs" : "correct the --init line"});
}

void Session::on_failure(const Error& error) {
  if (!queue_.empty()) queue_.front().job->refuse(error);
}

}  // namespace server
}  // namespace sandboxctl
