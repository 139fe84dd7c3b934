#pragma once

#include <list>

#include "api/routes.h"

// These are the kinds of call that take time.
namespace sandboxctl::server::envd {

/// The owner of something that changes calls these at each change.
using Observers = std::list<std::function<void()>>;

void notify(const Observers& observers);

/// Calls `try_reply` now and at each change, until it gives true. It must keep the observers alive.
std::unique_ptr<Call> reply_when_ready(Observers& observers, std::function<bool()> try_reply);

/// Gives the deadline that the client has set.
std::optional<std::chrono::milliseconds> timeout_of(const Request& request);

/// This is a reply that is a stream of Connect's. It ends at the client's deadline.
class EventStream {
 public:
  /// `keepalive` is the message that keeps a quiet stream open.
  EventStream(EventLoop& loop, Exchange& exchange, std::optional<std::chrono::milliseconds> timeout,
              std::string_view keepalive);

  void send(std::string_view json);
  /// `code` is one of Connect's, and empty for a stream that has succeeded.
  void end(const std::string& code = {}, const std::string& message = {});
  void end_at_deadline() { end("deadline_exceeded", "the time limit has passed"); }
  [[nodiscard]] bool is_congested() const { return !has_ended_ && exchange_.is_congested(); }

 private:
  Exchange& exchange_;
  Timer keepalive_, deadline_;
  bool has_ended_ = false;
};

}  // namespace sandboxctl::server::envd
