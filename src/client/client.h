#pragma once

#include <atomic>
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

  /// Set these two before the client is shared. The second gives a reason, or nothing if the sandbox runs.
  void before_each_call(std::function<void()> hook) { before_call_ = std::move(hook); }
  void explain_silence_by(std::function<std::string()> ask) { explain_silence_ = std::move(ask); }

  /// Makes a connection for a later call, which is the one to tell of a failure.
  void dial_ahead() noexcept;

  wire::Health health(const std::stop_token& stop = {});
  Result run(const wire::CommandRequest& request, const CommandOptions& options);

  /// Throws the server's error unless the reply is a success. `extra_patience` is for a request that the
  /// server holds on purpose.
  http::Response call(http::Request request, std::chrono::milliseconds extra_patience = {});

 private:
  std::unique_ptr<Channel> take_channel(const std::stop_token& stop);
  void begin_call();
  void fail_if_lost();
  [[noreturn]] void fail_as_dead(const std::string& reason);

  std::string sandbox_name_;
  std::chrono::milliseconds patience_;
  std::function<void()> before_call_ = [] {};
  std::function<std::string()> explain_silence_;
  std::atomic<bool> was_lost_ = false;
  http::Client http_;
  IdlePool<Channel> channels_;
};

}  // namespace sandboxctl::client
