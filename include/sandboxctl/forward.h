#pragma once

#include <memory>

#include <sandboxctl/event.h>
#include <sandboxctl/spec.h>

namespace sandboxctl {

namespace client {
class Client;
}

/// While it lives, connections to a port on the host's 127.0.0.1 reach one on the sandbox's loopback.
/// A connection that fails is a warning event, told on a thread of its own.
class Forward {
 public:
  Forward(Forward&& other) noexcept;
  Forward& operator=(Forward&& other) noexcept;
  /// Closes the port and its connections.
  ~Forward();

  /// With the local port that was picked, if the choice was left open.
  [[nodiscard]] Port port() const;

 private:
  friend class Sandbox;
  Forward(std::shared_ptr<client::Client> client, Port port, EventHandler on_event);

  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace sandboxctl
