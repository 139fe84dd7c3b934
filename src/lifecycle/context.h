#pragma once

#include <atomic>
#include <memory>
#include <string>

#include <sandboxctl/manager.h>

#include "backend/backend.h"
#include "client/lease.h"
#include "state/folders.h"
#include "state/owner_lock.h"

namespace sandboxctl {

/// A manager and all of its sandboxes share one back end and one state folder.
struct Manager::Context {
  std::shared_ptr<backend::Backend> backend;
  state::StateFolder state;
  /// The handler is never empty.
  EventHandler emit;
  /// These two are from ManagerOptions, so that a process of ours finds the same engine and program.
  std::string named_engine{};
  std::filesystem::path named_program{};

  static const std::shared_ptr<const Context>& of(const Manager& manager) { return manager.context_; }

  /// Finds the `sandboxctl` program: `named`, or else as ManagerOptions::program says.
  [[nodiscard]] std::optional<std::filesystem::path> installed_program(
      const std::filesystem::path& named = {}) const;
  /// Does the same, or throws not_found.
  [[nodiscard]] std::filesystem::path find_program(const std::filesystem::path& named = {}) const;
  /// Describes a run of that program with this engine and state folder.
  [[nodiscard]] Subprocess own_process(const std::filesystem::path& program,
                                       std::vector<std::string> arguments) const;

  [[nodiscard]] std::shared_ptr<const Context> without_events() const;

  /// Says whether a record belongs to this engine. A link can give one socket two addresses.
  [[nodiscard]] bool is_engine_of(const state::Record& record) const;

  /// Leaves out the sandboxes that wait in a pool. This and `find` also give the stand-ins of work/saved.h.
  [[nodiscard]] std::vector<backend::Container> list() const;
  /// Throws sandbox_not_found.
  [[nodiscard]] backend::Container find(const std::string& name) const;
  /// Gives the id of the sandbox's container, which a rollback may have replaced since it was found.
  [[nodiscard]] std::string current_id(const backend::Container& container) const;
  /// Gives the container as it is now. Throws sandbox_dead if it is gone.
  [[nodiscard]] backend::Container find_again(const backend::Container& container) const;
  [[nodiscard]] backend::Image image_of(const backend::Container& container) const;
  /// A container with no valid instance gets a folder that never exists.
  [[nodiscard]] state::SandboxFolder folder_of(const backend::Container& container) const;
  /// Throws for a sandbox that was started with another state folder.
  [[nodiscard]] state::Record require_record(const backend::Container& container) const;
  /// With no record on disk, this gives one whose route is the tunnel.
  [[nodiscard]] state::Record record_of(const backend::Container& container) const;
  /// Gives a summary, without the details that `inspect` adds from the record.
  [[nodiscard]] SandboxInfo summarise(const backend::Container& container) const;
  [[nodiscard]] SandboxInfo inspect(const backend::Container& container) const;
  [[nodiscard]] std::shared_ptr<client::Client> connect(const backend::Container& container,
                                                        const state::Record& record) const;
  void remove(const backend::Container& container) const;
  /// Removes all that is left of an instance whose container is gone, and its owner lock last.
  void remove_remains(const std::string& instance) const;
  /// Runs `undo`, and turns its failure into a warning.
  void clean_up(const std::function<void()>& undo) const noexcept { backend::clean_up(emit, undo); }
};

struct Sandbox::State {
  State(std::shared_ptr<const Manager::Context> its_context, std::string its_name,
        backend::Container its_container, std::shared_ptr<client::Client> its_client)
      : context(std::move(its_context)),
        name(std::move(its_name)),
        container(std::move(its_container)),
        client(std::move(its_client)) {}

  static State& of(const Sandbox& sandbox) { return *sandbox.state_; }

  std::shared_ptr<const Manager::Context> context;
  std::string name;
  backend::Container container;
  std::shared_ptr<client::Client> client;
  /// The process with this id removes the sandbox when the handle is destroyed. A forked child has a copy of
  /// the handle, and must not.
  std::atomic<pid_t> owner = 0;
  /// These two show that the owner is alive. The lease is used only where the server cannot see the lock.
  std::optional<state::OwnerLock> owner_lock{};
  std::unique_ptr<client::Lease> lease{};
  /// This holds the launch of the pool's refill, if the sandbox came from a pool.
  std::shared_ptr<void> refill{};
  /// An owner holds these too, for their locks and leases.
  std::vector<std::unique_ptr<State>> sidecars{};
  /// A service's programs run as this user, unless the caller names one.
  std::string default_user{};
};

}  // namespace sandboxctl
