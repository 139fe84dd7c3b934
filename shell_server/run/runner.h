#pragma once

#include <map>
#include <memory>
#include <optional>

#include "egress/proxy_port.h"
#include "lifetime/time_limits.h"
#include "run/command_context.h"
#include "run/job.h"
#include "run/session.h"
#include "run/session_store.h"
#include "wire/replies.h"
#include "wire/requests.h"

namespace sandboxctl::server {

/// Turns requests into jobs. A listener is never called before start() has returned.
class Runner {
 public:
  Runner(EventLoop& loop, const TimeLimits& limits, ProxyPort& proxy_port, wire::Config config,
         Environment image_env);

  /// Tells whether prepare.sh has run, and any awaited network rules are in place.
  [[nodiscard]] bool is_ready();
  [[nodiscard]] bool awaits_network_rules() const;
  [[nodiscard]] wire::Health health();
  /// Throws until the server is ready.
  [[nodiscard]] const CommandContext& context() { return ready_context(); }
  /// The settings apply to programs and shells that start from now on.
  void configure(wire::Settings settings);
  /// Applies a guest policy to programs and shells that start from now on. A second call throws `conflict`.
  wire::Enforcement apply_policy(const wire::GuestPolicy& guest_policy);

  [[nodiscard]] Freezer& freezer() { return supervisor_.freezer; }
  [[nodiscard]] EventLoop& loop() { return supervisor_.loop; }
  /// Keeps a hold of the freezer, and refuses commands until it is given null.
  void pause(std::shared_ptr<void> freeze) { pause_ = std::move(freeze); }
  void require_unpaused() const;
  /// Kills every process, and closes every session.
  void end_all();

  JobHandle start(const wire::CommandRequest& request, JobListener& listener);
  /// Runs `main` in a process of its own, as `account`.
  JobHandle start_worker(const Account& account, std::function<int()> main, JobListener& listener);
  void close_session(const std::string& name);
  [[nodiscard]] std::vector<std::string> session_names() const;
  /// Gives the session's state after its last command, or an empty string if it has run none. Throws
  /// not_found.
  [[nodiscard]] std::string session_state(const std::string& name) const;
  /// Replaces the session with one whose shell starts from `state`.
  void restore_session(const std::string& name, std::string_view state);
  /// From now on the sessions' state outlasts a restart of the container.
  void keep_sessions() { config_.lifetime.keeps_sessions = true; }
  void save_sessions() { session_store_.flush(); }

 private:
  wire::Enforcement enforce(const wire::GuestPolicy& guest_policy, CommandContext& context);
  CommandContext& ready_context();
  void warm_up();
  Session& session(const std::string& name);
  void note_session_change(const std::string& name);
  /// A job with no label is a worker.
  JobHandle launch(Launch launch, const wire::CommandRequest& request, std::string label,
                   JobListener& listener);

  Supervisor supervisor_;
  const TimeLimits& limits_;
  ProxyPort& proxy_port_;
  wire::Config config_;
  Environment image_env_;
  Distribution distribution_;
  std::optional<CommandContext> context_;
  std::map<std::string, std::shared_ptr<Session>> sessions_;
  std::string own_files_;
  SessionStore session_store_;
  std::shared_ptr<void> pause_;
};

}  // namespace sandboxctl::server
