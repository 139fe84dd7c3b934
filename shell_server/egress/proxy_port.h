#pragma once

#include <map>
#include <memory>
#include <optional>

#include "egress/name_server.h"
#include "egress/refused_dials.h"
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
  /// Makes names resolve, to addresses that lead to the gateway too.
  void serve_names(const wire::GuestPolicy& guest_policy);
  void answer_lookup(const wire::NamePorts& answer);
  /// Replaces any line that was attached before.
  void attach(EventStream& line);
  void detach(const EventStream& line);
  /// Sends the events that were queued while there was no line, or the line was congested.
  void catch_up();

  /// Reports a command to the gateway, for the audit log.
  void note_command(std::string command);
  /// Reports the connections that the kernel has refused, which a sandbox that is about to end would lose.
  void note_end_of_command();
  /// Gives `gateway` the waiting client with this number, or with 0 the one that has waited longest.
  void join(std::uint64_t number, UniqueFd gateway);

 private:
  void accept(int listener, const std::string& destination);
  bool send(const wire::EgressEvent& event);

  EventLoop& loop_;
  UniqueFd listener_;
  Watch acceptable_;
  EventStream* line_ = nullptr;
  std::string unsent_;
  std::size_t lost_commands_ = 0;
  std::uint64_t last_number_ = 0;
  std::map<std::uint64_t, UniqueFd> waiting_;
  std::map<std::uint64_t, std::shared_ptr<SocketSplice>> splices_;
  std::optional<NameServer> names_;
  std::optional<RefusedDials> refused_dials_;
};

}  // namespace sandboxctl::server
