#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>

#include "base/idle_pool.h"
#include "client/channel.h"
#include "net/http_client.h"
#include "wire/config.h"
#include "wire/guest_policy.h"
#include "wire/replies.h"
#include "wire/requests.h"
#include "wire/settings.h"

namespace sandboxctl::client {

/// Says why a sandbox has gone silent. The reason is empty if it still runs.
struct Loss {
  std::string reason{};
  bool is_out_of_memory = false;
};

struct DiskUsage {
  /// This counts the bytes in the given folders and in deleted files that are still open.
  std::uint64_t bytes = 0;
  /// This counts all that is used on the disk below the container's root.
  std::uint64_t whole_disk = 0;
};

/// This is the host's end of one server's API, and is safe to use from several threads. A call throws
/// sandbox_dead if the server cannot be reached, or is silent for `io_timeout`.
class Client {
 public:
  static constexpr std::chrono::milliseconds default_io_timeout = std::chrono::seconds{30};

  /// `token` is empty for the tunnel.
  Client(std::string sandbox_name, const net::Dialer& dial, const std::string& token,
         std::chrono::milliseconds io_timeout = default_io_timeout);

  // These two must be set before the client is shared.
  void before_each_call(std::function<void()> hook) { before_call_ = std::move(hook); }
  void explain_silence_by(std::function<Loss()> ask) { explain_silence_ = std::move(ask); }

  /// Opens a connection for a later call. If that fails, the later call reports it.
  void dial_ahead() noexcept;
  /// Closes the idle connections.
  void close_idle_connections();

  wire::Health health(const std::stop_token& stop = {});
  Result run(const wire::CommandRequest& request, const CommandOptions& options);
  ProcessInfo spawn(const wire::CommandRequest& request);
  std::vector<ProcessInfo> processes();

  std::vector<std::string> sessions();
  /// The state is the shell's own, and means nothing to the host.
  std::string session_state(const std::string& session);
  void restore_session(const std::string& session, std::string_view state);
  void close_session(const std::string& session);

  wire::Settings settings();
  void set_settings(const wire::Settings& settings);
  wire::Enforcement apply_policy(const wire::GuestPolicy& policy, const std::stop_token& stop);
  DiskUsage disk_usage(const std::vector<std::string>& folders, const std::stop_token& stop);

  /// Gives a server that waits in a pool its lifetime, after which it can be used.
  wire::Health claim(const wire::Lifetime& lifetime, const std::stop_token& stop);
  /// Tells the server to go on without an owner.
  void end_lease();
  /// Has a builder end all processes and restart with the encoded wire::Config.
  void replace_builder(const std::string& config, const std::stop_token& stop);

  /// Opens the connection on which the server announces commands and the gateway's clients.
  UniqueFd open_egress_events(const std::stop_token& stop);
  /// Opens a connection that the server joins to the next waiting client of the gateway.
  UniqueFd accept_egress_client(const std::stop_token& stop);

  /// Only this folder may make a raw call. It throws the server's error unless the reply is a success.
  /// `extra_timeout` is for a request that the server holds on purpose.
  net::Response call(net::Request request, std::chrono::milliseconds extra_timeout = {});

 private:
  std::unique_ptr<Channel> take_channel(const std::stop_token& stop);
  UniqueFd open_gateway_connection(const char* target, const std::stop_token& stop);
  void begin_call();
  void fail_if_lost();
  [[noreturn]] void fail_as_dead(const std::string& reason);

  std::string sandbox_name_;
  std::chrono::milliseconds io_timeout_;
  std::function<void()> before_call_ = [] {};
  std::function<Loss()> explain_silence_;
  std::atomic<bool> was_lost_ = false;
  net::HttpClient http_;
  IdlePool<Channel> channels_;
};

}  // namespace sandboxctl::client
