#pragma once

#include <future>

#include "backend/backend.h"

namespace sandboxctl::backend {

struct ExecRequest {
  std::vector<std::string> argv{};
  /// Output that ends with this text counts as exit status 0. The text arrives well before the engine reports
  /// the real status.
  std::string success_marker{};
  std::chrono::milliseconds timeout{};
  std::stop_token stop{};
};

struct ExecOutcome {
  /// The code is missing if the program did not end in time.
  std::optional<int> exit_code{};
  /// This holds the start and the end of stdout and stderr together.
  std::string output{};
};

/// This is a back end that can reach the server by running a program in its container.
class TunnelBackend : public Backend, public std::enable_shared_from_this<TunnelBackend> {
 public:
  /// Runs a program as root, and gives a socket that is joined to its stdin and stdout.
  virtual UniqueFd open_stream(const std::string& id, const std::vector<std::string>& argv) = 0;

  /// Each connection of this dialer is one exec of the server's relay.
  net::Dialer tunnel_to(const std::string& id);
  std::shared_ptr<client::Client> connect(const Container& container, const ServerAddress& address) override;
};

/// This is a back end that also copies the server into each container, and runs prepare.sh there.
class ExecBackend : public TunnelBackend {
 public:
  /// Unpacks a tar archive at the container's root.
  virtual void upload(const std::string& id, std::string_view tar) = 0;
  /// Runs a program as root, and waits for it.
  virtual ExecOutcome exec(const std::string& id, const ExecRequest& request) = 0;
};

/// Runs prepare.sh through `run`, and again with a shell of the host's if the image has none. `run` first
/// unpacks `shell_kit`, unless that is empty.
void run_prepare_script(
    const Launch& launch,
    const std::function<ExecOutcome(const ExecRequest&, std::string_view shell_kit)>& run);

/// Gives the launch's container with the server as its entrypoint, listening as `route` needs.
ContainerRequest with_server(const Launch& launch, Route route, bool mounts_control_dir);

/// These steps of a launch are the same on every TunnelBackend. They begin once the container runs.
class ServerStart {
 public:
  /// With `loses_log`, the engine removes the container's log as soon as the server ends.
  ServerStart(TunnelBackend& backend, const Launch& launch, Launched& launched, bool loses_log);

  void connect();
  void prepare(ExecBackend& backend);
  void wait_until_ready();
  /// Throws start_failed, with the log if there is one, unless the container runs.
  void require_running();

  /// After a failure, this says whether the server ended and its log was lost with it.
  [[nodiscard]] bool has_lost_log() const { return has_lost_log_; }

 private:
  [[nodiscard]] ServerAddress address_by(Route route) const;
  [[noreturn]] void fail_with_log(const std::string& what) const;
  std::optional<wire::Health> ask(client::Client& client);
  std::optional<wire::Health> probe();

  TunnelBackend& backend_;
  const Launch& launch_;
  Launched& launched_;
  bool loses_log_, has_lost_log_ = false;
  std::string last_error_text_;
  std::vector<std::future<void>> dials_;
};

}  // namespace sandboxctl::backend
