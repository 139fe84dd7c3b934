#include "backend/docker/temp_container.h"

#include "backend/docker/images.h"
#include "backend/labels.h"
#include "base/rollback.h"
#include "provision/payload.h"

namespace sandboxctl::backend::docker {

TempContainer::TempContainer(DockerBackend& backend, ContainerRequest request, EventHandler emit)
    : backend_(backend),
      emit_(std::move(emit)),
      instance_(state::new_instance()),
      owner_lock_(state::OwnerLock::make(backend.state_folder().of(instance_).owner_lock())) {
  Rollback undo{[this] { remove(); }};
  request.name = temp_container_name(instance_);
  request.labels = instance_labels(instance_, backend.state_folder().id());
  if (request.network.empty()) request.network = "none";
  request.pids = 64;
  id_ = backend.create(request).id;
  undo.cancel();
}

void TempContainer::run_server(const Image& image, std::chrono::milliseconds timeout) const {
  backend_.upload(id_, provision::reader_payload(image.architecture, {}, {}));
  backend_.start(id_);
  poll_until(Deadline{timeout}, [&] { return !backend_.find(id_).value_or(Container{}).is_running(); });
}

void TempContainer::remove() const noexcept {
  clean_up(emit_, [this] {
    backend_.remove(temp_container_name(instance_));
    backend_.state_folder().of(instance_).drop_owner_lock();
  });
}

void DockerBackend::empty_as_root(const std::filesystem::path& folder, const EventHandler& emit) {
  const auto image = empty_image(*images_);
  const TempContainer temporary{*this,
                                {.image = image.id,
                                 .entrypoint = {wire::server_path, "empty", wire::control_dir_path},
                                 .binds = {{folder, wire::control_dir_path}},
                                 .host_files = HostFiles::read},
                                emit};
  temporary.run_server(image, std::chrono::minutes{10});
}

}  // namespace sandboxctl::backend::docker
