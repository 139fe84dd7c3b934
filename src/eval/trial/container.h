#pragma once

#include <memory>

#include "eval/task/files.h"
#include "eval/trial/outcome.h"
#include "sandbox/starting.h"

namespace sandboxctl::eval {

/// What may still be written to the host.
struct Allowance {
  std::uint64_t bytes = 0;
  std::size_t files = 0;
};

/// One service of a task, in a sandbox. All that comes out of it is hostile, the server's own words included.
class Container {
 public:
  /// `its_stop` ends every later call too, which then throws Cancelled.
  Container(const std::shared_ptr<const Manager::Host>& host, Service its_service, engine::Image its_image,
            const Spec& spec, sandbox::Company company, std::stop_token its_stop);

  /// In the service's folder and with its variables. With no user, as the service's.
  Result run(const Words& argv, CommandOptions options = {});
  /// Runs `line` in bash for a phase, with all its output in the file `log`.
  Result run_logged(const std::string& line, const Phase& phase, const std::string& log);

  /// Starts its entrypoint and command.
  void launch();
  /// Gives nothing while they run.
  [[nodiscard]] std::optional<Result> end() const;
  /// The last of what they wrote.
  [[nodiscard]] std::string output() const;
  [[noreturn]] void fail_as_ended(const Result& result) const;
  /// Tries until the check passes, and throws Failure once its retries are used up.
  void await_health(const engine::Healthcheck& check, Fault fault, const std::string& user = {});
  /// The same for the check of its service or its image, which is first tried one interval after the launch.
  void await_own_health();

  /// Makes `path` what the stream's top is, and adds to a folder that is there.
  void put(const std::string& path, const Source& stream);
  /// The same into a folder that keeps its owner and mode.
  void put_into(const std::string& folder, const Source& stream);
  void write(const std::string& path, std::string_view content);
  /// Any user can write to it.
  void make_folder(const std::string& path);
  void empty_folder(const std::string& path);
  /// One that is missing is no error.
  void remove(const std::string& path);
  /// Gives whether it is a folder. Devices and links that lead out of it are left out.
  bool fetch(const std::string& path, const fs::path& host, Allowance& allowance, const Words& exclude = {});

  /// Gives an image that goes with the last container that adopts it, of which this is the first.
  engine::Image snapshot();
  void adopt_image();
  void halt();

  [[nodiscard]] std::string absolute(const std::string& path) const { return fs::path{workdir} / path; }
  [[nodiscard]] const std::string& id() const { return state_->container.id; }
  [[nodiscard]] const std::shared_ptr<client::Client>& server() const { return state_->client; }

  const Service service;
  const engine::Image image;
  std::string workdir;
  std::stop_token stop;

 private:
  [[nodiscard]] std::string user_or_default(const std::string& user) const;

  /// That of `box_`.
  Sandbox::State* state_ = nullptr;
  Sandbox box_;
  std::optional<Process> process_;
  Clock::time_point launched_;
  bool is_healthy_ = false;
};

}  // namespace sandboxctl::eval
