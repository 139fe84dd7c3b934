#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>

#include "base/idle_pool.h"
#include "client/channel.h"
#include "net/http_client.h"
#include "wire/config.h"
#include "wire/group.h"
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

  // These three must be set before the client is shared. The hooks run in the order in which they were added.
  void before_each_call(std::function<void()> hook) { before_call_.push_back(std::move(hook)); }
  void explain_silence_by(std::function<Loss()> ask) { explain_silence_ = std::move(ask); }
  /// Each error that says that the sandbox has ended gets this hint, since the server does not know its name.
  void hint_when_dead(std::string hint) { hint_when_dead_ = std::move(hint); }

  /// Opens a connection for a later call. If that fails, the later call reports it.
  void dial_ahead() noexcept;
  /// Closes the idle connections.
  void close_idle_connections();

  wire::Health health(const std::stop_token& stop = {});
  Result run(const wire::CommandRequest& request, const CommandOptions& options);
  Result attach(std::uint64_t process, CommandOptions options);
  ProcessInfo spawn(const wire::CommandRequest& request);
  std::vector<ProcessInfo> processes();
  /// Kills every process, closes every session, and ends any pause.
  void end_all_processes();

  void set_paused(bool is_paused);
  /// Makes the server take commands again after a time limit. With no time, the ttl starts anew.
  void set_ttl_left(std::optional<std::chrono::milliseconds> left);
  /// Gives the health, and throws `unsupported` if the server is too old for `what`.
  wire::Health require_revision(const std::string& what);

  std::vector<std::string> sessions();
  /// The state is the shell's own, and means nothing to the host.
  std::string session_state(const std::string& session);
  void restore_session(const std::string& session, std::string_view state);
  void close_session(const std::string& session);

  wire::Settings settings();
  void set_settings(const wire::Settings& settings);
  wire::Enforcement apply_policy(const wire::GuestPolicy& policy, const std::stop_token& stop);
  void join_group(const wire::GroupSettings& settings, const std::stop_token& stop);
  wire::Activity activity(const std::stop_token& stop);
  DiskUsage disk_usage(const std::vector<std::string>& folders, const std::stop_token& stop);

  /// Gives a server that waits in a pool its lifetime, after which it can be used.
  wire::Health claim(const wire::Lifetime& lifetime, const std::stop_token& stop);
  /// Tells the server to go on without an owner.
  void end_lease();
  /// Has a builder end all processes and restart with the encoded wire::Config.
  void replace_builder(const std::string& config, const std::stop_token& stop);

  /// Opens the connection on which the server announces commands and the gateway's clients.
  UniqueFd open_egress_events(const std::stop_token& stop);
  /// Opens a connection that the server joins to this waiting client of the gateway.
  UniqueFd accept_egress_client(std::uint64_t number, const std::stop_token& stop);

  /// These three are for a caller that relays requests by itself. It calls the first before each request, and
  /// sends the token unless that is empty. The second throws TransportError.
  void begin_call();
  [[nodiscard]] UniqueFd dial() const { return http_.dial(); }
  [[nodiscard]] const std::string& token() const { return token_; }

  /// Only this folder may make a raw call. It throws the server's error unless the reply is a success.
  /// `extra_timeout` is for a request that the server holds on purpose.
  net::Response call(net::Request request, std::chrono::milliseconds extra_timeout = {});

 private:
  std::unique_ptr<Channel> take_channel(const std::stop_token& stop);
  Result run_frame(std::string frame, const CommandOptions& options);
  UniqueFd open_gateway_connection(const std::string& target, const std::stop_token& stop);
  void fail_if_lost();
  [[noreturn]] void fail_as_dead(const std::string& reason);
  [[noreturn]] void fail_with(const Error& error) const;

  std::string sandbox_name_, token_, hint_when_dead_;
  std::chrono::milliseconds io_timeout_;
  std::vector<std::function<void()>> before_call_;
  std::function<Loss()> explain_silence_;
  std::atomic<bool> was_lost_ = false;
  net::HttpClient http_;
  IdlePool<Channel> channels_;
};

}  // namespace sandboxctl::client
