// Background processes, which outlive the request that starts them.
#include <algorithm>
#include <list>
#include <utility>

#include "api/routes.h"
#include "base/names.h"
#include "base/text.h"
#include "loop/log.h"
#include "wire/limits.h"
#include "wire/replies.h"

namespace sandboxctl::server {
namespace {

namespace limits = wire::limits;
using std::chrono::milliseconds;

class BackgroundProcess : private JobListener {
 public:
  BackgroundProcess(Services& services, std::uint64_t id, const wire::CommandRequest& request)
      : info{.id = id, .command = describe(request)},
        logs_output_(request.log_output),
        out_(services.budget, {0, limits::process_output}),
        err_(services.budget, {0, limits::process_output}) {
    job = services.runner.start(request, *this);
  }

  [[nodiscard]] ProcessOutput read(Stream stream, std::uint64_t offset) const {
    const auto& buffer = (stream == Stream::out ? out_ : err_).buffer();
    offset = std::max(offset, buffer.dropped());
    return {.data = buffer.slice(offset - buffer.dropped()), .offset = offset, .finished = !job.is_running()};
  }

  ProcessInfo info;
  JobHandle job;
  /// Called whenever something about the process has changed.
  std::list<std::function<void()>> observers;

 private:
  void notify() const {
    for (const auto& observer : observers) observer();
  }

  void on_output(Stream stream, std::string_view bytes) override {
    (stream == Stream::out ? out_ : err_).append(bytes);
    if (logs_output_) log_output(bytes);
    notify();
  }

  void on_input_taken(std::size_t /*bytes*/) override { notify(); }

  void on_end(const Result& exit_status) override {
    info.result = exit_status;
    notify();
  }

  // Only a job that waits for a session can fail to begin.
  void on_failure(const Error& /*error*/) override {}

  bool logs_output_;
  HeldOutput out_, err_;
};

using ProcessPointer = std::shared_ptr<BackgroundProcess>;

/// Replies once a condition holds, or the time is up.
class Wait : public Call {
 public:
  Wait(EventLoop& loop, ProcessPointer process, milliseconds limit, std::function<bool()> condition,
       std::function<void()> reply)
      : process_(std::move(process)),
        reply_(std::move(reply)),
        timer_(loop, [this] { answer(); }),
        observer_(process_->observers.insert(process_->observers.end(), [this, holds = std::move(condition)] {
          if (holds()) answer();
        })) {
    timer_.start(limit);
    (*observer_)();
  }
  ~Wait() override { process_->observers.erase(observer_); }

 private:
  void answer() {
    if (reply_) std::exchange(reply_, nullptr)();
  }

  ProcessPointer process_;
  std::function<void()> reply_;
  Timer timer_;
  std::list<std::function<void()>>::iterator observer_;
};

milliseconds wait_limit(const Request& request) {
  return milliseconds{query_number(request, "wait_ms", limits::wait.count()).value_or(0)};
}

class Processes {
 public:
  explicit Processes(Services& services) : services_(services) {}

  std::unique_ptr<Call> start(Request& request, Exchange& exchange) {
    const auto command = decode_command(request.body, wire::CommandKind::exec, wire::Delivery::background);
    make_room();
    const auto process = std::make_shared<BackgroundProcess>(services_, ++last_id_, command);
    table_[last_id_] = process;
    ++services_.actions;
    exchange.reply(wire::encode(process->info));
    return nullptr;
  }

  std::unique_ptr<Call> list(Request& /*request*/, Exchange& exchange) {
    std::vector<ProcessInfo> all;
    all.reserve(table_.size());
    for (const auto& entry : table_) all.push_back(entry.second->info);
    exchange.reply(wire::encode(all));
    return nullptr;
  }

  std::unique_ptr<Call> describe(Request& request, Exchange& exchange) {
    const auto limit = wait_limit(request);
    const auto process = find(request);
    return wait_for_end(process, limit,
                        [process, &exchange] { exchange.reply(wire::encode(process->info)); });
  }

  std::unique_ptr<Call> read(Request& request, Exchange& exchange) {
    const auto name = request.query.contains("stream") ? request.query.at("stream") : "stdout";
    const auto stream = names<Stream>("stdout", "stderr").parse(name, "a stream");
    const auto offset = query_number(request, "offset", INT64_MAX).value_or(0);
    const auto limit = wait_limit(request);
    const auto process = find(request);
    return std::make_unique<Wait>(
        services_.loop, process, limit,
        [=] { return !process->job.is_running() || !process->read(stream, offset).data.empty(); },
        [=, &exchange] { exchange.reply(wire::encode(process->read(stream, offset))); });
  }

  std::unique_ptr<Call> write(Request& request, Exchange& exchange) {
    const bool closes = query_flag(request, "close");
    const auto process = find(request);
    const auto& job = process->job;
    if (!request.body.empty() && !job->takes_input()) {
      fail(ErrorCode::io_error, "the process has ended, or its stdin is closed",
           "read its output to see why");
    }
    if (job->held_input() > 0) {
      fail(ErrorCode::resource_exhausted, "the process has not read its earlier input", "try again later");
    }
    ++services_.actions;
    job->write_input(request.body);
    if (closes) job->close_input();

    const auto reply = [&job, &exchange] {
      if (job->held_input() == 0) {
        exchange.reply();
      } else {
        exchange.reply_error({ErrorCode::resource_exhausted, "the process is not reading its input",
                              "the rest is queued: do not send it again"});
      }
    };
    return std::make_unique<Wait>(
        services_.loop, process, limits::wait, [&job] { return job->held_input() == 0; }, reply);
  }

  std::unique_ptr<Call> signal(Request& request, Exchange& exchange) {
    const auto number = wire::decode_signal(request.body);
    find(request)->job->signal(number);
    exchange.reply();
    return nullptr;
  }

  std::unique_ptr<Call> resize(Request& request, Exchange& exchange) {
    const auto size = wire::decode_terminal_size(request.body);
    find(request)->job->resize(size);
    exchange.reply();
    return nullptr;
  }

  std::unique_ptr<Call> remove(Request& request, Exchange& exchange) {
    const auto process = find(request);
    table_.erase(process->info.id);
    process->job->cancel();
    return wait_for_end(process, limits::wait, [&exchange] { exchange.reply(); });
  }

 private:
  [[nodiscard]] ProcessPointer find(const Request& request) const {
    const auto found = table_.find(parse_integer<std::uint64_t>(request.argument).value_or(0));
    if (found == table_.end()) {
      fail(ErrorCode::no_such_process, "there is no background process " + request.argument,
           "list the processes to see their ids");
    }
    return found->second;
  }

  std::unique_ptr<Call> wait_for_end(const ProcessPointer& process, milliseconds limit,
                                     std::function<void()> reply) {
    return std::make_unique<Wait>(
        services_.loop, process, limit, [process] { return !process->job.is_running(); }, std::move(reply));
  }

  // The oldest that has ended gives way.
  void make_room() {
    if (table_.size() < limits::processes) return;
    const auto ended =
        std::ranges::find_if(table_, [](auto& entry) { return !entry.second->job.is_running(); });
    if (ended == table_.end()) {
      fail(ErrorCode::resource_exhausted,
           "the sandbox runs " + std::to_string(limits::processes) + " background processes", "remove one");
    }
    table_.erase(ended);
  }

  Services& services_;
  std::map<std::uint64_t, ProcessPointer> table_;
  std::uint64_t last_id_ = 0;
};

}  // namespace

std::vector<Endpoint> process_routes(Services& services) {
  const auto to = [all = std::make_shared<Processes>(services)](auto method) {
    return std::bind_front(method, all);
  };
  return {{"POST", "/v1/processes", to(&Processes::start)},
          {"GET", "/v1/processes", to(&Processes::list)},
          {"GET", "/v1/processes/*", to(&Processes::describe), {"wait_ms"}},
          {"DELETE", "/v1/processes/*", to(&Processes::remove)},
          {"GET", "/v1/processes/*/output", to(&Processes::read), {"stream", "offset", "wait_ms"}},
          {"POST", "/v1/processes/*/input", to(&Processes::write), {"close"}},
          {"POST", "/v1/processes/*/signal", to(&Processes::signal)},
          {"POST", "/v1/processes/*/resize", to(&Processes::resize)}};
}

}  // namespace sandboxctl::server
