#pragma once

#include <atomic>
#include <memory>
#include <string>

#include <sandboxctl/manager.h>

#include "client/client.h"
#include "client/lease.h"
#include "engine/engine.h"
#include "sandbox/claim.h"
#include "sandbox/state_folder.h"

namespace sandboxctl {

/// An engine and a state folder: what a manager and all of its sandboxes share.
struct Manager::Host {
  std::shared_ptr<engine::Engine> engine;
  sandbox::StateFolder state;
  /// Never empty.
  EventHandler tell;
  /// As ManagerOptions::engine, for a process of ours that must find the same one.
  std::string named_engine{};
  std::filesystem::path named_program{};

  /// The `sandboxctl` program: `named`, else as ManagerOptions::program has it. Throws not_found.
  [[nodiscard]] std::filesystem::path find_program(const std::filesystem::path& named = {}) const;
  /// A run of it with this engine and state folder.
  [[nodiscard]] Subprocess own_process(const std::filesystem::path& program,
                                       std::vector<std::string> arguments) const;

  [[nodiscard]] std::shared_ptr<const Host> without_events() const;

  /// A pod's files end with it, so nothing could be kept.
  [[nodiscard]] bool has_keepers() const { return engine->cluster() == nullptr; }

  /// Leaves out those that wait in a pool.
  [[nodiscard]] std::vector<engine::Container> list() const;
  /// Throws sandbox_not_found.
  [[nodiscard]] engine::Container find(const std::string& name) const;
  /// Gives its present state. Throws sandbox_dead if it is gone.
  [[nodiscard]] engine::Container find_again(const engine::Container& container) const;
  /// The same container or, if that is gone, its keeper.
  [[nodiscard]] std::optional<engine::Container> find_work(const engine::Container& container) const;
  [[nodiscard]] engine::Image image_of(const engine::Container& container) const;
  /// For a container with no valid instance, one that never exists.
  [[nodiscard]] sandbox::SandboxFolder folder_of(const engine::Container& container) const;
  /// Throws for a sandbox that was started with another state folder.
  [[nodiscard]] sandbox::Record require_record(const engine::Container& container) const;
  /// Without a record, the route is the tunnel.
  [[nodiscard]] sandbox::Record record_of(const engine::Container& container) const;
  /// All that needs no record.
  [[nodiscard]] SandboxInfo summarise(const engine::Container& container) const;
  [[nodiscard]] SandboxInfo inspect(const engine::Container& container) const;
  [[nodiscard]] std::shared_ptr<client::Client> connect(const engine::Container& container,
                                                        const sandbox::Record& record) const;
  void remove(const engine::Container& container) const;
  /// Removes all of an instance whose container is gone, and its claim last.
  void remove_remains(const std::string& instance) const;
  /// Tells how long a step has taken.
  void tell_time(const std::string& step, Clock::time_point began) const;
  /// Runs an undo, whose failure is only a warning.
  void clean_up(const std::function<void()>& undo) const noexcept;
};

struct Sandbox::State {
  State(std::shared_ptr<const Manager::Host> its_host, std::string its_name, engine::Container its_container,
        std::shared_ptr<client::Client> its_client)
      : host(std::move(its_host)),
        name(std::move(its_name)),
        container(std::move(its_container)),
        client(std::move(its_client)) {}

  std::shared_ptr<const Manager::Host> host;
  std::string name;
  engine::Container container;
  std::shared_ptr<client::Client> client;
  /// The process that removes it on leaving the scope. A child that it forks holds a copy, and must not.
  std::atomic<pid_t> owner = 0;
  /// What shows that the owner lives. The second only where the server cannot see the first.
  std::optional<sandbox::Claim> claim{};
  std::unique_ptr<client::Lease> lease{};
  /// The launch of its pool's refill.
  std::shared_ptr<void> refill{};
};

}  // namespace sandboxctl
