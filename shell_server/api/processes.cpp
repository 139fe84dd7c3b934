// Background processes, which outlive the request that starts them.
#include <algorithm>
#include <list>
#include <utility>

#include "api/routes.h"
#include "base/names.h"
#include "base/text.h"
#include "wire/limits.h"
#include "wire/replies.h"

namespace sandboxctl::server {
namespace {

namespace limits = wire::limits;
using std::chrono::milliseconds;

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
    const auto process = services_.processes.start(command);
    ++services_.actions;
    exchange.reply(wire::encode(process->info));
    return nullptr;
  }

  std::unique_ptr<Call> list(Request& /*request*/, Exchange& exchange) {
    exchange.reply(wire::encode(services_.processes.list()));
    return nullptr;
  }

  std::unique_ptr<Call> end_all(Request& /*request*/, Exchange& exchange) {
    services_.runner.end_all();
    services_.processes.forget_all();
    end_pause(services_);
    ++services_.actions;
    exchange.reply();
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
    find(request)->resize(size);
    exchange.reply();
    return nullptr;
  }

  std::unique_ptr<Call> remove(Request& request, Exchange& exchange) {
    const auto process = find(request);
    services_.processes.forget(process->info.id);
    process->job->cancel();
    return wait_for_end(process, limits::wait, [&exchange] { exchange.reply(); });
  }

 private:
  [[nodiscard]] ProcessPointer find(const Request& request) const {
    return services_.processes.find(request.argument);
  }

  std::unique_ptr<Call> wait_for_end(const ProcessPointer& process, milliseconds limit,
                                     std::function<void()> reply) {
    return std::make_unique<Wait>(
        services_.loop, process, limit, [process] { return !process->job.is_running(); }, std::move(reply));
  }

  Services& services_;
};

}  // namespace

std::vector<Endpoint> process_routes(Services& services) {
  const auto to = [all = std::make_shared<Processes>(services)](auto method) {
    return std::bind_front(method, all);
  };
  return {{"POST", "/v1/processes", to(&Processes::start)},
          {"GET", "/v1/processes", to(&Processes::list)},
          {"DELETE", "/v1/processes", to(&Processes::end_all)},
          {"GET", "/v1/processes/*", to(&Processes::describe), {"wait_ms"}},
          {"DELETE", "/v1/processes/*", to(&Processes::remove)},
          {"GET", "/v1/processes/*/output", to(&Processes::read), {"stream", "offset", "wait_ms"}},
          {"POST", "/v1/processes/*/input", to(&Processes::write), {"close"}},
          {"POST", "/v1/processes/*/signal", to(&Processes::signal)},
          {"POST", "/v1/processes/*/resize", to(&Processes::resize)}};
}

}  // namespace sandboxctl::server
