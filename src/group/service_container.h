#pragma once

#include <memory>

#include "lifecycle/group/plan.h"
#include "lifecycle/group/service_command.h"
#include "lifecycle/start_request.h"

namespace sandboxctl::group {

namespace fs = std::filesystem;
using project::Duration;
using project::Words;

/// The first service of a task has this name. The others are its sidecars.
inline constexpr auto main_service = "main";

/// Says how a service's sandbox starts.
struct ServiceStart {
  Spec spec{};
  lifecycle::GroupMembership group{};
  /// With this, the sandbox has the files of a checkpoint.
  const lifecycle::Restorer* restorer = nullptr;
};

/// This is one service of a group, in a sandbox. All of its output is untrusted, including the server's
/// replies.
class ServiceContainer {
 public:
  /// `its_stop` also ends every later call, which then throws Cancelled.
  ServiceContainer(const std::shared_ptr<const Manager::Context>& context, project::Service its_service,
                   const lifecycle::GroupService& planned, backend::Image its_image, ServiceStart start,
                   std::stop_token its_stop);

  /// Runs a program in the service's folder and with its variables. The default user is the service's.
  Result run(const Words& argv, CommandOptions how = {});

  /// Gives the tail of the command's output.
  [[nodiscard]] std::string output() const { return command.output(stop); }
  /// Repeats the check until it passes. If the retries are used up first, this gives the reason.
  [[nodiscard]] std::optional<std::string> await_health(const backend::Healthcheck& check,
                                                        const std::string& user = {});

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
  /// Gives a handle whose end leaves the sandbox running.
  [[nodiscard]] Sandbox attach() const;

  [[nodiscard]] std::string absolute(const std::string& path) const { return fs::path{workdir} / path; }
  [[nodiscard]] const std::string& id() const { return state_->container.id; }
  [[nodiscard]] const backend::Container& found() const { return state_->container; }
  [[nodiscard]] const Manager::Context& context() const { return *state_->context; }
  [[nodiscard]] const std::shared_ptr<client::Client>& server() const { return state_->client; }

  const project::Service service;
  const state::ServiceOptions options;
  const backend::Image image;
  std::string workdir;
  std::stop_token stop;

 private:
  /// `box_` owns this state.
  Sandbox::State* state_ = nullptr;
  Sandbox box_;

 public:
  lifecycle::ServiceCommand command;
};

}  // namespace sandboxctl::group
