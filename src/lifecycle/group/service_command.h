#pragma once

#include <sandboxctl/process.h>

#include "base/deadline.h"
#include "client/client.h"
#include "lifecycle/group/group_file.h"

namespace sandboxctl::lifecycle {

/// This is the command of one service, in a container that has started idle. All of its output is untrusted.
class ServiceCommand {
 public:
  /// Each of its programs also gets `its_env`.
  ServiceCommand(GroupService its_service, std::shared_ptr<client::Client> client, Environment its_env = {})
      : service(std::move(its_service)), client_(std::move(client)), env_(std::move(its_env)) {}

  void launch();
  /// Looks at the command, and runs its health check if that is due. Throws start_failed if either has
  /// failed.
  void advance(const std::stop_token& stop);
  /// Throws start_failed if that can no longer come.
  [[nodiscard]] bool has_reached(project::Dependency::Until stage) const;
  [[nodiscard]] bool is_launched() const { return launched_.has_value(); }
  /// It is healthy or has ended well. With no health check, it listens on a port or has gone idle.
  [[nodiscard]] bool is_ready() const { return is_ready_; }

  /// Throws start_failed if the command has ended with an error.
  void require_no_failure(const std::stop_token& stop);
  /// Gives the tail of the command's output.
  [[nodiscard]] std::string output(const std::stop_token& stop) const;
  /// Runs a check once, and gives the reason if it fails. The default user is the service's.
  std::optional<std::string> try_check(const backend::Healthcheck& check, const std::string& user,
                                       const std::stop_token& stop);

  GroupService service;

 private:
  void check_health(const wire::Activity& activity, const std::stop_token& stop);
  [[noreturn]] void fail_with_log(const std::string& why, const std::stop_token& stop) const;

  std::shared_ptr<client::Client> client_;
  Environment env_;
  std::optional<Process> process_;
  std::optional<Clock::time_point> launched_;
  Clock::time_point check_due_, early_check_due_, last_busy_;
  std::int64_t failures_ = 0;
  bool is_ready_ = false, is_healthy_ = false, has_ended_ = false;
};

/// Gives the time until the next run of a check.
project::Duration interval_of(const backend::Healthcheck& check, bool is_starting);

/// Launches each command once its dependencies allow, and returns when all are ready. A dependency on a
/// service that is not among them counts as met.
void start_commands(const std::vector<ServiceCommand*>& commands, const std::stop_token& stop);

}  // namespace sandboxctl::lifecycle
