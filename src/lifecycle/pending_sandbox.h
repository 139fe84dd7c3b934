#pragma once

#include <list>

#include "lifecycle/start_request.h"
#include "workspace/fill.h"
#include "workspace/start/git_defaults.h"

namespace sandboxctl::lifecycle {

/// This sandbox is still starting, and is not yet its caller's. Destroying the object before `finish` or
/// `move_to_slot` removes the sandbox.
class PendingSandbox {
 public:
  /// With no lock the sandbox exists already, and is never removed.
  PendingSandbox(StartRequest asked, std::string own_instance, std::optional<state::OwnerLock> owner_lock);
  PendingSandbox(const PendingSandbox&) = delete;
  PendingSandbox& operator=(const PendingSandbox&) = delete;
  ~PendingSandbox();

  /// Begins to list the host's side of the tracked mounts.
  void begin_fills();
  /// Gives a server that answers the files of its mounts and volumes. A second call does nothing.
  void fill();
  /// Does that, and gives it the spec's settings and tools.
  void set_up();
  /// Saves the record, and gives the sandbox to the caller.
  std::unique_ptr<Sandbox::State> hand_over();
  std::unique_ptr<Sandbox::State> finish() {
    set_up();
    return hand_over();
  }
  /// Moves the owner lock to a pool's `slot`, for another process to take.
  void move_to_slot(const std::filesystem::path& slot);

  StartRequest request;
  const std::string instance;
  const state::SandboxFolder folder;
  state::Record record;
  backend::Container container;
  std::shared_ptr<client::Client> client;
  wire::Health health;

 private:
  void claim();
  void fill_mounts();
  void send_settings();
  void check_workdir() const;
  void warn_of_closed_folders();
  void set_up_tools() const;

  std::optional<state::OwnerLock> owner_lock_;
  std::unique_ptr<client::Lease> lease_;
  bool is_filled_ = false;
  std::list<workspace::HostFill> fills_;
  std::optional<workspace::GitDefaults> git_defaults_;
};

void run_entrypoint(client::Client& client, const backend::Image& image);

/// Has the back end make the request's container, and returns when its server is ready.
std::unique_ptr<PendingSandbox> launch(StartRequest request);

}  // namespace sandboxctl::lifecycle
