#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <thread>

#include "client/client.h"
#include "gateway/proxy.h"
#include "wire/guest_policy.h"

namespace sandboxctl::gateway {

/// The acceptor learns of a sandbox's clients from its server, and hands each to the proxy.
class EgressAcceptor {
 public:
  EgressAcceptor(Gateway& gateway, std::shared_ptr<client::Client> server)
      : gateway_(gateway), server_(std::move(server)) {}

  /// Opens the connection on which the server sends its events. Throws sandbox_dead.
  UniqueFd open_event_stream(const std::stop_token& stop = {});
  /// Returns when the stream ends.
  void listen(int stream);
  /// Ends every client's connection.
  void close_clients() { clients_.clear(); }

 private:
  struct ClientThread {
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  void handle(const wire::EgressEvent& event);
  void serve(const std::stop_token& stop) noexcept;

  Gateway& gateway_;
  std::shared_ptr<client::Client> server_;
  std::list<ClientThread> clients_;
};

}  // namespace sandboxctl::gateway
