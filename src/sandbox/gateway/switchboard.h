#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <thread>

#include "client/client.h"
#include "gateway/proxy.h"
#include "wire/guard.h"

namespace sandboxctl::sandbox {

/// Hears of a sandbox's clients from its server, and puts each through to the gateway.
class Switchboard {
 public:
  Switchboard(gateway::Gateway& gateway, std::shared_ptr<client::Client> server)
      : gateway_(gateway), server_(std::move(server)) {}

  /// The connection on which the server tells its news. Throws sandbox_dead.
  UniqueFd open_line(const std::stop_token& stop = {});
  /// Returns when the line ends.
  void listen(int line);
  /// Ends every client's connection.
  void hang_up() { clients_.clear(); }

 private:
  struct ClientThread {
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  UniqueFd dial(const char* target, const std::stop_token& stop);
  void hear(const wire::News& news);
  void serve(const std::stop_token& stop) noexcept;

  gateway::Gateway& gateway_;
  std::shared_ptr<client::Client> server_;
  std::list<ClientThread> clients_;
};

/// Each client takes two descriptors, and the usual soft limit is near what one sandbox may then use.
void allow_many_descriptors();

}  // namespace sandboxctl::sandbox
