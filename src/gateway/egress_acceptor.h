#pragma once

#include <memory>

#include "client/client.h"
#include "gateway/proxy.h"
#include "wire/guest_policy.h"

namespace sandboxctl::gateway {

/// Opens the connection on which a sandbox's server sends its events. It blocks, and throws sandbox_dead.
UniqueFd open_event_stream(client::Client& server, const std::stop_token& stop = {});

/// The acceptor learns of a sandbox's clients from its server, hands each to the proxy, and answers its
/// lookups.
class EgressAcceptor {
 public:
  EgressAcceptor(Gateway& gateway, std::shared_ptr<client::Client> server)
      : gateway_(gateway), server_(std::move(server)), proxy_(gateway) {}

  /// Ends with the stream. The clients go on.
  async::Task<> listen(UniqueFd events);

 private:
  /// Gives what is to be sent back.
  std::string handle(const wire::EgressEvent& event);
  [[nodiscard]] wire::NamePorts look_up(const std::string& name) const;

  Gateway& gateway_;
  std::shared_ptr<client::Client> server_;
  Proxy proxy_;
};

}  // namespace sandboxctl::gateway
