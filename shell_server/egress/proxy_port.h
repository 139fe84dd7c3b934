#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>

#include "egress/socket_splice.h"
#include "wire/guest_policy.h"

namespace sandboxctl::server {

/// This is the sandbox's end of the gateway. The host always dials in, so each client of the port is
/// announced, and then joined to a connection that the gateway makes for it.
class ProxyPort {
 public:
  /// A line is the connection on which the gateway receives egress events.
  class EventStream {
   public:
    EventStream() = default;
    EventStream(const EventStream&) = delete;
    EventStream& operator=(const EventStream&) = delete;
    virtual ~EventStream() = default;

    virtual void send_event(std::string_view event) = 0;
    [[nodiscard]] virtual bool is_congested() const = 0;
  };

  explicit ProxyPort(EventLoop& loop);

  /// Binds the port, and keeps it from then on so that the agent cannot take it.
  void open();
  /// Replaces any line that was attached before.
  void attach(EventStream& line);
  void detach(const EventStream& line);
  /// Sends the events that were queued while there was no line, or the line was congested.
  void catch_up();

  /// Reports a command to the gateway, for the audit log.
  void note_command(std::string command);
  /// Gives `gateway` the client that has waited longest.
  void join(UniqueFd gateway);

 private:
  void accept();
  void update_accepting();

  EventLoop& loop_;
  UniqueFd listener_;
  Watch acceptable_;
  EventStream* line_ = nullptr;
  std::string unsent_;
  std::size_t lost_commands_ = 0;
  std::deque<UniqueFd> waiting_;
  std::list<std::shared_ptr<SocketSplice>> splices_;
};

}  // namespace sandboxctl::server
