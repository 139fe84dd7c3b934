#pragma once

#include <netinet/in.h>

#include <map>

#include "egress/dns_message.h"
#include "loop/event_loop.h"
#include "wire/guest_policy.h"

namespace sandboxctl::server {

/// Serves clients that ignore the proxy variables. Each name that the gateway knows gets a made-up address on
/// the loopback, at whose ports the server listens, so a connection there tells which name was dialled.
class NameServer {
 public:
  /// Asks the gateway about a name, and gives false if it cannot.
  using Ask = std::function<bool(const std::string& name)>;
  /// Takes a listener that has a client, and the `HOST:PORT` that it stands for.
  using Accept = std::function<void(int listener, const std::string& destination)>;

  /// Also makes itself the sandbox's resolver.
  NameServer(EventLoop& loop, const wire::GuestPolicy& guest_policy, Ask ask, Accept accept);

  void answer(const wire::NamePorts& answer);
  /// Fails the queries that wait for the gateway.
  void fail_all();

 private:
  struct Listener {
    UniqueFd socket;
    std::optional<Watch> acceptable;
  };
  struct Name {
    std::uint32_t address = 0;
    /// A program inside cannot listen on all addresses at a port that we have, so most names expire.
    std::optional<Clock::time_point> last_use;
    std::map<std::uint16_t, Listener> listeners;
  };
  struct WaitingQuery {
    DnsQuery query;
    sockaddr_in client;
  };

  void receive();
  void reply(const WaitingQuery& waiting, DnsStatus status, std::optional<std::uint32_t> address = {}) const;
  /// Gives the name's address, unless none of the ports could be had.
  std::optional<std::uint32_t> listen_for(const std::string& host, const std::vector<std::uint16_t>& ports);
  bool listen_at(Name& name, const std::string& host, std::uint16_t port);
  void forget_unused_names();

  EventLoop& loop_;
  Ask ask_;
  Accept accept_;
  UniqueFd socket_;
  Watch readable_;
  Timer expiry_;
  std::uint32_t names_made_ = 0;
  std::map<std::string, Name> names_;
  std::multimap<std::string, WaitingQuery> waiting_;
};

}  // namespace sandboxctl::server
