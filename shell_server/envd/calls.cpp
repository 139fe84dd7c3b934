#include "envd/calls.h"

#include "wire/connect.h"
#include "wire/json.h"
#include "wire/limits.h"

namespace sandboxctl::server::envd {
namespace {

constexpr std::chrono::seconds keepalive_interval{20};

class PendingReply final : public Call {
 public:
  PendingReply(Observers& observers, std::function<bool()> try_reply)
      : try_reply_(std::move(try_reply)),
        observers_(observers),
        place_(observers.insert(observers.end(), [this] { has_replied_ = has_replied_ || try_reply_(); })) {
    (*place_)();
  }
  ~PendingReply() override { observers_.erase(place_); }

 private:
  std::function<bool()> try_reply_;
  bool has_replied_ = false;
  Observers& observers_;
  Observers::iterator place_;
};

}  // namespace

void notify(const Observers& observers) {
  for (const auto& observer : observers) observer();
}

std::unique_ptr<Call> reply_when_ready(Observers& observers, std::function<bool()> try_reply) {
  return std::make_unique<PendingReply>(observers, std::move(try_reply));
}

std::optional<std::chrono::milliseconds> timeout_of(const Request& request) {
  const auto given = query_number(request, "timeout_ms", INT64_MAX).value_or(0);
  if (given == 0) return std::nullopt;
  return std::min(std::chrono::milliseconds{given}, wire::limits::timeout);
}

EventStream::EventStream(EventLoop& loop, Exchange& exchange,
                         std::optional<std::chrono::milliseconds> timeout, std::string_view keepalive)
    : exchange_(exchange),
      keepalive_(loop,
                 [this, keepalive] {
                   if (!is_congested()) send(keepalive);
                   keepalive_.start(keepalive_interval);
                 }),
      deadline_(loop, [this] { end_at_deadline(); }) {
  exchange.begin_stream(wire::connect::stream_type);
  keepalive_.start(keepalive_interval);
  if (timeout) deadline_.start(*timeout);
}

void EventStream::send(std::string_view json) {
  if (!has_ended_) exchange_.send(envelope(wire::connect::Flag::message, json));
}

void EventStream::end(const std::string& code, const std::string& message) {
  if (std::exchange(has_ended_, true)) return;
  const auto last = code.empty() ? "{}" : wire::dump({{"error", {{"code", code}, {"message", message}}}});
  exchange_.send(envelope(wire::connect::Flag::last, last));
  exchange_.end_stream();
}

}  // namespace sandboxctl::server::envd
