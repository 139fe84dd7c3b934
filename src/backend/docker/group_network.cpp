#include "backend/docker/docker_backend.h"
#include "backend/docker/images.h"
#include "backend/docker/temp_container.h"
#include "base/alarm.h"
#include "base/error.h"
#include "base/text.h"
#include "provision/images.h"
#include "wire/config.h"

namespace sandboxctl::backend::docker {

// A network of the engine's would outlast a killed owner, and an engine has room for only some thirty.
void DockerBackend::link_containers(const std::vector<std::string>& ids, const EventHandler& emit,
                                    const std::stop_token& stop) {
  const auto image = empty_image(*images_);
  for (std::size_t member = 0; member < ids.size(); ++member) {
    throw_if_cancelled(stop);
    const auto* const subcommand = member + 1 < ids.size() ? "join-group" : "bridge-group";
    const TempContainer temporary{*this,
                                  {.image = image.id,
                                   .entrypoint = {wire::server_path, subcommand, std::to_string(member)},
                                   .network_of = ids[member],
                                   .processes_of = ids.back(),
                                   .cap_add = {"NET_ADMIN"}},
                                  emit};
    temporary.run_server(image, std::chrono::minutes{1});
    if (const auto log = logs(temporary.id()); !log.empty())
      fail(ErrorCode::start_failed, "cannot link the services: " + printable(trim(log)),
           "use an engine whose containers may have NET_ADMIN, on a kernel with veth and bridge");
  }
}

}  // namespace sandboxctl::backend::docker
