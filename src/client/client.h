#pragma once

#include <chrono>
#include <string>

#include "base/idle_pool.h"
#include "client/channel.h"
#include "http/client.h"
#include "wire/replies.h"
#include "wire/requests.h"

namespace sandboxctl::client {

/// The host's end of one server's API. Safe to use from several threads. A server that cannot be reached,
/// or falls silent for `patience`, gives sandbox_dead.
class Client {
 public:
  static constexpr std::chrono::milliseconds default_patience = std::chrono::seconds{30};

  /// `token` is empty for the tunnel.
  Client(std::string sandbox_name, const http::Dialer& dial, const std::string& token,
         std::chrono::milliseconds patience = default_patience);

  /// Set it before the client is shared.
  void before_each_call(std::function<void()> hook) { before_call_ = std::move(hook); }

  wire::Health health(const std::stop_token& stop = {});
  Result run(const wire::CommandRequest& request, const CommandOptions& options);

  /// Throws the server's error unless the reply is a success. `extra_patience` is for a request that the
  /// server holds on purpose.
  http::Response call(http::Request request, std::chrono::milliseconds extra_patience = {});

 private:
  std::unique_ptr<Channel> take_channel(const std::stop_token& stop);
  [[noreturn]] void fail_as_dead(const std::string& reason) const;

  std::string sandbox_name_;
  std::chrono::milliseconds patience_;
  std::function<void()> before_call_ = [] {};
  http::Client http_;
  IdlePool<Channel> channels_;
};

}  // namespace sandboxctl::client
