#pragma once

#include "backend/docker/docker_backend.h"
#include "state/owner_lock.h"

namespace sandboxctl::backend::docker {

/// A temporary container lasts as long as this object, and is not a sandbox.
class TempContainer {
 public:
  /// The container gets a name and labels here. It has no network, unless it names or joins one.
  TempContainer(DockerBackend& backend, ContainerRequest request, EventHandler emit);
  TempContainer(const TempContainer&) = delete;
  TempContainer& operator=(const TempContainer&) = delete;
  ~TempContainer() { remove(); }

  [[nodiscard]] const std::string& id() const { return id_; }
  /// Copies the server into a container of empty_image(), starts it, and waits for its end.
  void run_server(const Image& image, std::chrono::milliseconds timeout) const;

 private:
  void remove() const noexcept;

  DockerBackend& backend_;
  EventHandler emit_;
  std::string instance_, id_;
  state::OwnerLock owner_lock_;
};

}  // namespace sandboxctl::backend::docker
