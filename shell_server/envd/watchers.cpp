// These routes watch folders, for a client that either reads a stream or asks for the new events.
#include "api/worker_call.h"
#include "base/random.h"
#include "base/text.h"
#include "envd/caller.h"
#include "envd/calls.h"
#include "envd/routes.h"
#include "envd/watch_worker.h"
#include "wire/json.h"
#include "wire/limits.h"

namespace sandboxctl::server::envd {
namespace {

class Watcher final : private JobListener {
 public:
  Watcher(Runner& runner, const Request& request) {
    const Caller caller{runner.context(), request};
    const auto json = wire::parse_json(request.body, ErrorCode::invalid_argument);
    wire::Fields message{json, ErrorCode::invalid_argument};
    const WatchTask task{caller.absolute(message.text("path")), message.flag("recursive"),
                         message.flag("includeEntry")};
    job = runner.start_worker(caller.file_account, [&] { return run_watch_task(task); }, *this);
  }

  std::vector<std::string> take_events() {
    held_ = 0;
    return std::exchange(events_, {});
  }

  /// These count the worker's empty lines, of which the first says that it watches.
  std::uint64_t asked = 1, answered = 0;
  std::optional<Error> failure;
  Observers observers;
  JobHandle job;

 private:
  void on_output(Stream stream, std::string_view bytes) override {
    if (failure) return;
    held_ += bytes.size();
    if (held_ > wire::limits::held_events) {
      job->cancel();
      return on_failure({ErrorCode::resource_exhausted, "the watcher has too many unread events",
                         "watch again, and ask sooner"});
    }
    (stream == Stream::out ? unread_ : error_text_) += bytes;
    auto lines = split(unread_, '\n');
    std::string rest{lines.back()};
    lines.pop_back();
    for (const auto line : lines) {
      if (line.empty()) ++answered;
      if (!line.empty()) events_.emplace_back(line);
    }
    unread_ = std::move(rest);
    notify(observers);
  }

  void on_end(const Result& exit_status) override { on_failure(failure_of_worker(exit_status, error_text_)); }

  void on_failure(const Error& error) override {
    if (!failure) failure = error;
    notify(observers);
  }

  std::vector<std::string> events_;
  std::string unread_, error_text_;
  std::size_t held_ = 0;
};

class WatchStream final : public Call {
 public:
  WatchStream(Services& services, const Request& request, Exchange& exchange)
      : loop_(services.loop),
        exchange_(exchange),
        timeout_(timeout_of(request)),
        watcher_(services.runner, request) {
    watcher_.observers.emplace_back([this] { pass_on(); });
  }

  void on_drained() override { watcher_.job->pause_output(false); }

 private:
  void pass_on() {
    if (!stream_ && watcher_.answered > 0)
      stream_.emplace(loop_, exchange_, timeout_, R"({"keepalive":{}})").send(R"({"start":{}})");
    if (!stream_) {
      if (watcher_.failure) exchange_.reply_error(*watcher_.failure);
      return;
    }
    for (const auto& event : watcher_.take_events()) stream_->send(R"({"filesystem":)" + event + "}");
    if (watcher_.failure) stream_->end("internal", watcher_.failure->what());
    if (stream_->is_congested()) watcher_.job->pause_output(true);
  }

  EventLoop& loop_;
  Exchange& exchange_;
  std::optional<std::chrono::milliseconds> timeout_;
  std::optional<EventStream> stream_;
  Watcher watcher_;
};

class WatcherTable {
 public:
  explicit WatcherTable(Runner& runner) : runner_(runner) {}

  std::unique_ptr<Call> create(Request& request, Exchange& exchange) {
    if (all_.size() >= wire::limits::watchers)
      fail(ErrorCode::resource_exhausted,
           "the sandbox has " + std::to_string(wire::limits::watchers) + " watchers", "stop one");
    const auto watcher = std::make_shared<Watcher>(runner_, request);
    return reply_when_answered(watcher, exchange, [this, watcher] {
      const auto id = random_hex(8);
      all_[id] = watcher;
      return wire::dump({{"watcherId", id}});
    });
  }

  // The worker is asked, so that the reply has every change that came before this call.
  std::unique_ptr<Call> get_events(Request& request, Exchange& exchange) {
    const auto watcher = find(request)->second;
    ++watcher->asked;
    if (watcher->job.is_running()) watcher->job->write_input("?");
    return reply_when_answered(
        watcher, exchange, [watcher] { return R"({"events":[)" + join(watcher->take_events(), ",") + "]}"; });
  }

  std::unique_ptr<Call> remove(Request& request, Exchange& exchange) {
    all_.erase(find(request));
    exchange.reply("{}");
    return nullptr;
  }

 private:
  using Table = std::map<std::string, std::shared_ptr<Watcher>>;

  static std::unique_ptr<Call> reply_when_answered(const std::shared_ptr<Watcher>& watcher,
                                                   Exchange& exchange,
                                                   std::function<std::string()> make_reply) {
    return reply_when_ready(watcher->observers,
                            [watcher, wanted = watcher->asked, &exchange, make = std::move(make_reply)] {
                              if (watcher->failure) {
                                exchange.reply_error(*watcher->failure);
                                return true;
                              }
                              if (watcher->answered >= wanted) exchange.reply(make());
                              return watcher->answered >= wanted;
                            });
  }

  Table::iterator find(const Request& request) {
    const auto json = wire::parse_json(request.body, ErrorCode::invalid_argument);
    const auto found = all_.find(wire::Fields{json, ErrorCode::invalid_argument}.text("watcherId"));
    if (found == all_.end())
      fail(ErrorCode::not_found, "there is no such watcher", "it may have been stopped");
    return found;
  }

  Runner& runner_;
  Table all_;
};

}  // namespace

std::vector<Endpoint> watch_routes(Services& services) {
  const auto table = std::make_shared<WatcherTable>(services.runner);
  const auto stream = [&services](Request& request, Exchange& exchange) {
    return std::make_unique<WatchStream>(services, request, exchange);
  };
  return {
      method("/v1/envd/filesystem.Filesystem/WatchDir", stream),
      method("/v1/envd/filesystem.Filesystem/CreateWatcher", std::bind_front(&WatcherTable::create, table)),
      method("/v1/envd/filesystem.Filesystem/GetWatcherEvents",
             std::bind_front(&WatcherTable::get_events, table)),
      method("/v1/envd/filesystem.Filesystem/RemoveWatcher", std::bind_front(&WatcherTable::remove, table))};
}

}  // namespace sandboxctl::server::envd
