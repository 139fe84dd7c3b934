#include "lifecycle/group/service_command.h"

#include "base/alarm.h"
#include "base/text.h"

namespace sandboxctl::lifecycle {
namespace {

using project::Duration;
using Until = project::Dependency::Until;

constexpr Duration idle_enough{15}, longest_settling{1000};

}  // namespace

Duration interval_of(const backend::Healthcheck& check, bool is_starting) {
  return std::max(is_starting ? std::min(check.interval, check.start_interval) : check.interval,
                  Duration{10});
}

void ServiceCommand::launch() {
  const auto& check = service.healthcheck;
  launched_ = last_busy_ = early_check_due_ = Clock::now();
  check_due_ = last_busy_ + interval_of(check, check.start_period.count() > 0);
  is_ready_ = service.argv.empty() && check.argv.empty();
  if (service.argv.empty()) return;
  const wire::CommandRequest request{
      .kind = wire::CommandKind::exec,
      .argv = service.argv,
      .user = service.user,
      .cwd = service.workdir,
      .env = env_,
      .terminal = service.has_terminal ? std::optional{TerminalSize{}} : std::nullopt,
      .log_output = true};
  try {
    process_.emplace(client_, client_->spawn(request).id);
  } catch (const UsageError& error) {
    fail(ErrorCode::start_failed, "cannot start the service " + in_quotes(service.name) + ": " + error.what(),
         error.hint());
  }
  if (!service.keeps_stdin && !service.has_terminal) process_->close_input();
  // The time that those calls took is no sign that the command is idle.
  last_busy_ = Clock::now();
}

std::string ServiceCommand::output(const std::stop_token& stop) const {
  std::string text;
  if (!process_) return text;
  for (const auto stream : {Stream::out, Stream::err}) text += process_->read(0, {}, stream, stop).data;
  return text;
}

void ServiceCommand::fail_with_log(const std::string& why, const std::stop_token& stop) const {
  const auto text = output(stop);
  fail(ErrorCode::start_failed,
       printable(why + "\n" + std::string{trim(text.substr(text.size() - std::min(text.size(), 2 * KiB)))}),
       "check the service's command and its health check");
}

void ServiceCommand::require_no_failure(const std::stop_token& stop) {
  const auto result = process_ && !has_ended_ ? process_->info().result : std::nullopt;
  if (!result) return;
  if (!result->ok())
    fail_with_log(
        "the service " + in_quotes(service.name) + " ended with status " + std::to_string(result->exit_code),
        stop);
  has_ended_ = is_ready_ = true;
}

std::optional<std::string> ServiceCommand::try_check(const backend::Healthcheck& check,
                                                     const std::string& user, const std::stop_token& stop) {
  // BusyBox's wget, the usual check on Alpine, ignores no_proxy and would ask the gateway for localhost.
  auto env = env_;
  env.emplace("http_proxy", "");
  const auto result = client_->run({.kind = wire::CommandKind::exec,
                                    .argv = check.argv,
                                    .user = user.empty() ? service.user : user,
                                    .cwd = service.workdir,
                                    .env = env,
                                    .timeout = std::max(check.timeout, Duration{1})},
                                   {.max_output = 1 * KiB, .stop = stop});
  throw_if_cancelled(stop);
  if (result.ok()) return std::nullopt;
  return "the health check of " + in_quotes(service.name) + " keeps failing: " + check.argv.back() + "\n" +
         result.text(Stream::out) + result.text(Stream::err);
}

// A database may pass its check while it only sets itself up, but it has no open port then. So a check runs
// before Docker would run it only if there is one, and such a run cannot fail the service.
void ServiceCommand::check_health(const wire::Activity& activity, const std::stop_token& stop) {
  const auto& check = service.healthcheck;
  const auto now = Clock::now();
  const auto age = now - launched_.value_or(now);
  const bool is_due = now >= check_due_;
  if (!is_due && (!activity.is_listening || service.shares_ports || now < early_check_due_)) return;
  const auto why = try_check(check, "", stop);
  is_healthy_ = is_ready_ = !why;
  early_check_due_ = Clock::now() + std::max<Clock::duration>(age / 4, Duration{20});
  if (!why || !is_due) return;
  const bool is_starting = age < check.start_period;
  check_due_ = Clock::now() + interval_of(check, is_starting);
  failures_ += is_starting ? 0 : 1;
  if (!is_starting && failures_ >= check.retries) fail_with_log(std::string{trim(*why)}, stop);
}

// The activity is read first, so that a command which ends in between is not taken for idle.
void ServiceCommand::advance(const std::stop_token& stop) {
  const auto activity = is_ready_ ? wire::Activity{} : client_->activity(stop);
  const auto now = Clock::now();
  require_no_failure(stop);
  if (is_ready_) return;
  if (!service.healthcheck.argv.empty()) return check_health(activity, stop);
  if (activity.is_busy) last_busy_ = now;
  is_ready_ = (activity.is_listening && !service.shares_ports) || now - last_busy_ >= idle_enough ||
              now - launched_.value_or(now) >= longest_settling;
}

bool ServiceCommand::has_reached(Until stage) const {
  if (stage == Until::started) return is_launched();
  if (stage == Until::completed) return has_ended_ || (is_launched() && !process_);
  if (has_ended_ && !is_healthy_)
    fail_with_log("the service " + in_quotes(service.name) + " ended before it was healthy", {});
  return is_healthy_;
}

void start_commands(const std::vector<ServiceCommand*>& commands, const std::stop_token& stop) {
  const auto is_met = [&](const project::Dependency& needed) {
    const auto other = std::ranges::find(commands, needed.service,
                                         [](const ServiceCommand* one) { return one->service.name; });
    return other == commands.end() || (*other)->has_reached(needed.until);
  };
  const auto can_launch = [&](const ServiceCommand* one) {
    return !one->is_launched() && std::ranges::all_of(one->service.depends_on, is_met);
  };
  for (const auto began = Clock::now();;) {
    for (auto next = std::ranges::find_if(commands, can_launch); next != commands.end();
         next = std::ranges::find_if(commands, can_launch))
      (*next)->launch();
    for (auto* command : commands) {
      if (command->is_launched()) command->advance(stop);
    }
    if (std::ranges::all_of(commands, &ServiceCommand::is_ready)) return;
    if (std::ranges::any_of(commands, can_launch)) continue;
    pause_for(
        std::clamp(std::chrono::floor<Duration>((Clock::now() - began) / 20), Duration{4}, Duration{100}),
        stop);
    throw_if_cancelled(stop);
  }
}

}  // namespace sandboxctl::lifecycle
