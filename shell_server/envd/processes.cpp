// These routes are envd's service `Process`. A process outlives its streams, and its output goes only to
// those that are open.
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/text.h"
#include "envd/caller.h"
#include "envd/calls.h"
#include "envd/routes.h"
#include "wire/json.h"
#include "wire/limits.h"

namespace sandboxctl::server::envd {
namespace {

using wire::Fields;
using wire::Json;

class RunningProcess final : private JobListener {
 public:
  RunningProcess(Runner& runner, const wire::CommandRequest& request, Json its_info,
                 std::function<void(const RunningProcess&)> on_gone)
      : info(std::move(its_info)), has_terminal(request.terminal), on_gone_(std::move(on_gone)) {
    job = runner.start(request, *this);
    info["pid"] = job->leader();
  }

  // The process waits for its slowest stream, so that none misses a byte.
  void pace() const {
    if (job.is_running()) job->pause_output(std::ranges::any_of(streams, &EventStream::is_congested));
  }

  // A process that was only just forked is still in the server's group.
  void signal(int number) const {
    const pid_t group = ::getpgid(job->leader());
    ::kill(group > 1 && group != ::getpgrp() ? -group : job->leader(), number);
  }

  Json info;
  bool has_terminal;
  std::list<EventStream*> streams;
  /// These are called when the process has taken input, or has ended.
  Observers observers;
  JobHandle job;

 private:
  void send(const std::string& event) const {
    for (auto* stream : streams) stream->send(R"({"event":)" + event + "}");
  }

  void on_output(Stream stream, std::string_view bytes) override {
    if (streams.empty()) return;
    const std::string plain_name = stream == Stream::out ? "stdout" : "stderr";
    send(R"({"data":{")" + (has_terminal ? "pty" : plain_name) + R"(":")" + to_base64(bytes) + R"("}})");
    pace();
  }

  void on_input_taken(std::size_t /*bytes*/) override { notify(observers); }

  void on_end(const Result& result) override {
    const bool has_exited = result.outcome == Outcome::exited;
    const auto status = has_exited
                            ? "exit status " + std::to_string(result.exit_code)
                            : std::string{result.out_of_memory ? "out of memory" : to_string(result.outcome)};
    Json end{{"exitCode", result.exit_code}, {"exited", has_exited}, {"status", status}};
    if (!result.ok()) end["error"] = status;
    if (result.outcome == Outcome::timed_out) std::ranges::for_each(streams, &EventStream::end_at_deadline);
    send(wire::dump({{"end", end}}));
    for (auto* stream : streams) stream->end();
    notify(observers);
    on_gone_(*this);
  }

  // Only a job that waits for a session can fail to begin.
  void on_failure(const Error& /*error*/) override {}

  std::function<void(const RunningProcess&)> on_gone_;
};

using ProcessHandle = std::shared_ptr<RunningProcess>;

class Subscription final : public Call {
 public:
  Subscription(EventLoop& loop, ProcessHandle process, const Request& request, Exchange& exchange,
               bool ends_process)
      : process_(std::move(process)),
        ends_process_(ends_process),
        stream_(loop, exchange, timeout_of(request), R"({"event":{"keepalive":{}}})") {
    stream_.send(R"({"event":{"start":{"pid":)" + std::to_string(process_->job->leader()) + "}}}");
    process_->streams.push_back(&stream_);
  }

  ~Subscription() override {
    process_->streams.remove(&stream_);
    process_->pace();
    if (ends_process_) process_->job->cancel();
  }

  void on_drained() override { process_->pace(); }

 private:
  ProcessHandle process_;
  bool ends_process_;
  EventStream stream_;
};

TerminalSize size_of(Fields terminal) {
  auto size = terminal.object("size");
  return {static_cast<std::uint16_t>(size.integer("rows", 0, UINT16_MAX)),
          static_cast<std::uint16_t>(size.integer("cols", 0, UINT16_MAX))};
}

// The host adds `defaults`, with the variables and the folder of the sandbox and its template.
wire::CommandRequest command_of(const CommandContext& context, const Request& request, Fields& message) {
  const Caller caller{context, request};
  auto config = message.object("process");
  auto defaults = message.object("defaults");
  const auto cwd = config.text("cwd");
  wire::CommandRequest command{.kind = wire::CommandKind::exec,
                               .argv = config.texts("args"),
                               .user = query_text(request, "user"),
                               .cwd = caller.absolute(cwd.empty() ? defaults.text("cwd") : cwd),
                               .env = config.text_map("envs"),
                               .timeout = timeout_of(request),
                               .has_input = !message.has("stdin") || message.flag("stdin")};
  command.argv.insert(command.argv.begin(), config.text("cmd"));
  command.env.merge(defaults.text_map("envs"));
  // A login shell builds PATH anew, and a script in /etc/profile.d then puts this back.
  command.env["SANDBOXCTL_PATH"] = command.env.contains("PATH")
                                       ? command.env.at("PATH")
                                       : context.environment(caller.account, std::nullopt).at("PATH");
  validate(command);
  command.is_from_envd = true;
  if (message.has("pty")) command.terminal = size_of(message.object("pty"));
  if (std::error_code ignored; !std::filesystem::is_directory(command.cwd, ignored))
    fail(ErrorCode::invalid_argument, "cwd " + in_quotes(command.cwd) + " does not exist",
         "make that folder first");
  return command;
}

class ProcessTable {
 public:
  explicit ProcessTable(Services& services) : services_(services) {}

  std::unique_ptr<Call> start(Request& request, Fields& message, Exchange& exchange) {
    if (all_.size() >= wire::limits::processes)
      fail(ErrorCode::resource_exhausted,
           "the sandbox runs " + std::to_string(wire::limits::processes) + " commands", "kill one");
    const auto command = command_of(services_.runner.context(), request, message);
    const bool ends_with_stream = message.flag("endsWithStream");
    auto config = message.object("process");
    Json info{
        {"config",
         {{"cmd", config.text("cmd")}, {"args", config.texts("args")}, {"envs", config.text_map("envs")}}}};
    if (config.has("cwd")) info["config"]["cwd"] = config.text("cwd");
    if (message.has("tag")) info["tag"] = message.text("tag");
    const auto process = std::make_shared<RunningProcess>(services_.runner, command, std::move(info),
                                                          std::bind_front(&ProcessTable::forget, this));
    all_.push_back(process);
    ++services_.actions;
    return std::make_unique<Subscription>(services_.loop, process, request, exchange, ends_with_stream);
  }

  std::unique_ptr<Call> connect(Request& request, Fields& message, Exchange& exchange) {
    return std::make_unique<Subscription>(services_.loop, find(message), request, exchange, false);
  }

  std::unique_ptr<Call> list(Request& /*request*/, Fields& /*message*/, Exchange& exchange) {
    auto infos = Json::array();
    for (const auto& process : all_) infos.push_back(process->info);
    exchange.reply(wire::dump({{"processes", infos}}));
    return nullptr;
  }

  std::unique_ptr<Call> update(Request& /*request*/, Fields& message, Exchange& exchange) {
    const auto process = find(message);
    if (message.has("pty") && !process->has_terminal)
      fail(ErrorCode::invalid_argument, "the process has no terminal", "start it with one");
    if (message.has("pty")) process->job->resize(size_of(message.object("pty")));
    exchange.reply("{}");
    return nullptr;
  }

  std::unique_ptr<Call> send_input(Request& /*request*/, Fields& message, Exchange& exchange) {
    const auto process = find(message);
    auto input = message.object("input");
    if (input.has(process->has_terminal ? "stdin" : "pty"))
      fail(ErrorCode::invalid_argument, "a process has either a terminal or a stdin", "send to the other");
    const auto bytes = from_base64(input.text(process->has_terminal ? "pty" : "stdin"));
    if (!bytes) fail(ErrorCode::invalid_argument, "the input is not base64 with padding", "encode it so");
    if (!process->job->takes_input())
      fail(ErrorCode::invalid_argument, "the stdin of the process is closed", "start it with stdin open");
    if (process->job->held_input() > wire::limits::json_bytes)
      fail(ErrorCode::resource_exhausted, "the process has not read its earlier input", "try again later");
    ++services_.actions;
    process->job->write_input(*bytes);
    return reply_when_ready(process->observers, [process, &exchange] {
      if (process->job.is_running() && process->job->held_input() > 0) return false;
      exchange.reply("{}");
      return true;
    });
  }

  std::unique_ptr<Call> close_input(Request& /*request*/, Fields& message, Exchange& exchange) {
    const auto process = find(message);
    if (process->has_terminal)
      fail(ErrorCode::invalid_argument, "a terminal's input cannot be closed", "send Ctrl-D");
    process->job->close_input();
    exchange.reply("{}");
    return nullptr;
  }

  // The reply to a kill waits for the end, so that the next command finds the process gone.
  std::unique_ptr<Call> send_signal(Request& /*request*/, Fields& message, Exchange& exchange) {
    const auto process = find(message);
    const auto name = message.text("signal");
    const bool kills = name == "SIGNAL_SIGKILL";
    if (!kills && name != "SIGNAL_SIGTERM")
      fail(ErrorCode::invalid_argument, "the signal is unknown", "send SIGNAL_SIGTERM or SIGNAL_SIGKILL");
    process->signal(kills ? SIGKILL : SIGTERM);
    return reply_when_ready(process->observers, [process, kills, &exchange] {
      if (kills && process->job.is_running()) return false;
      exchange.reply("{}");
      return true;
    });
  }

 private:
  [[nodiscard]] ProcessHandle find(Fields& message) const {
    auto selector = message.object("process");
    const auto* const key = selector.has("tag") ? "tag" : "pid";
    const auto wanted = selector.has("tag") ? Json(selector.text(key)) : Json(selector.integer(key));
    for (const auto& process : all_) {
      if (process->info.value(key, Json{}) == wanted) return process;
    }
    fail(ErrorCode::no_such_process, std::string{"no process has the "} + key + " " + wire::dump(wanted),
         "it may have ended");
  }

  void forget(const RunningProcess& ended) {
    const auto place = std::ranges::find(all_, &ended, &ProcessHandle::get);
    services_.loop.retire(std::move(*place));
    all_.erase(place);
  }

  Services& services_;
  std::list<ProcessHandle> all_;
};

}  // namespace

std::vector<Endpoint> process_routes(Services& services) {
  const auto to = [table = std::make_shared<ProcessTable>(services)](auto member) {
    return [table, member](Request& request, Exchange& exchange) {
      const auto json = wire::parse_json(request.body, ErrorCode::invalid_argument);
      Fields message{json, ErrorCode::invalid_argument};
      return std::invoke(member, table, request, message, exchange);
    };
  };
  return {method("/v1/envd/process.Process/Start", to(&ProcessTable::start)),
          method("/v1/envd/process.Process/Connect", to(&ProcessTable::connect)),
          method("/v1/envd/process.Process/List", to(&ProcessTable::list)),
          method("/v1/envd/process.Process/Update", to(&ProcessTable::update)),
          method("/v1/envd/process.Process/SendInput", to(&ProcessTable::send_input)),
          method("/v1/envd/process.Process/CloseStdin", to(&ProcessTable::close_input)),
          method("/v1/envd/process.Process/SendSignal", to(&ProcessTable::send_signal))};
}

}  // namespace sandboxctl::server::envd
