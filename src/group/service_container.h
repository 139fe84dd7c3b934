#pragma once

#include <memory>

#include "group/service.h"
#include "lifecycle/start_request.h"

namespace sandboxctl::group {

/// This is one service of a group, in a sandbox. All of its output is untrusted, including the server's
/// replies.
class ServiceContainer {
 public:
  /// `its_stop` also ends every later call, which then throws Cancelled.
  ServiceContainer(const std::shared_ptr<const Manager::Context>& context, Service its_service,
                   backend::Image its_image, const Spec& spec, lifecycle::GroupMembership group,
                   std::stop_token its_stop);

  /// Runs a program in the service's folder and with its variables. The default user is the service's.
  Result run(const Words& argv, CommandOptions options = {});

  /// Starts the service's entrypoint and command.
  void launch();
  /// Gives the result of the service's command, or nothing while that runs.
  [[nodiscard]] std::optional<Result> end() const;
  /// Gives the tail of the command's output.
  [[nodiscard]] std::string output() const;
  [[noreturn]] void fail_as_ended(const Result& result) const;
  /// Repeats the check until it passes. If the retries are used up first, this gives the reason.
  [[nodiscard]] std::optional<std::string> await_health(const backend::Healthcheck& check,
                                                        const std::string& user = {});
  /// Waits for the check of the service or its image, and throws start_failed if that does not pass.
  void await_own_health();
  /// Gives the check of the service, or else that of its image.
  [[nodiscard]] std::optional<backend::Healthcheck> own_healthcheck() const;

  /// Writes a tree stream at `path`, and merges it into an existing folder.
  void put(const std::string& path, const Source& stream);
  /// Works like `put`, but the folder keeps its owner and mode.
  void put_into(const std::string& folder, const Source& stream);
  void write(const std::string& path, std::string_view content);
  /// Any user can write to the folder.
  void make_folder(const std::string& path);
  void empty_folder(const std::string& path);
  /// A missing path is no error.
  void remove(const std::string& path);

  /// Gives an image that is removed with the last container that adopts it. This container is the first.
  backend::Image snapshot();
  void adopt_image();
  void stop_container();

  [[nodiscard]] std::string absolute(const std::string& path) const { return fs::path{workdir} / path; }
  [[nodiscard]] const std::string& id() const { return state_->container.id; }
  [[nodiscard]] const Manager::Context& context() const { return *state_->context; }
  [[nodiscard]] const std::shared_ptr<client::Client>& server() const { return state_->client; }

  const Service service;
  const backend::Image image;
  std::string workdir;
  std::stop_token stop;

 private:
  [[nodiscard]] std::string user_or_default(const std::string& user) const;

  /// `box_` owns this state.
  Sandbox::State* state_ = nullptr;
  Sandbox box_;
  std::optional<Process> process_;
  Clock::time_point launched_;
  bool is_healthy_ = false;
};

}  // namespace sandboxctl::group
