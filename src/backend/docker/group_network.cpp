#include <future>

#include "backend/docker/docker_backend.h"
#include "backend/docker/images.h"
#include "backend/docker/temp_container.h"
#include "base/alarm.h"
#include "base/error.h"
#include "base/text.h"
#include "wire/config.h"

namespace sandboxctl::backend::docker {

// A network of the engine's would outlast a killed owner, and an engine has room for only some thirty.
LinkAddresses DockerBackend::link_containers(const std::vector<std::string>& ids, const Links& links,
                                             const EventHandler& /*emit*/, const std::stop_token& stop) {
  const auto image = empty_image(*images_);
  const auto link = [&](std::size_t network, unsigned member) {
    const auto& members = links[network];
    std::vector<std::string> argv{wire::server_path, "link", std::to_string(network), std::to_string(member)};
    for (const auto one : members) argv.push_back(std::to_string(one));
    // A sweep removes what this cannot, and events must not come from another thread.
    const TempContainer temporary{*this,
                                  {.image = image.id,
                                   .entrypoint = argv,
                                   .network_of = ids[member],
                                   .processes_of = ids[members.back()],
                                   .cap_add = {"NET_ADMIN"}},
                                  [](EventLevel, std::string_view) {}};
    temporary.run_server(image, std::chrono::minutes{1});
    if (const auto log = logs(temporary.id()); !log.empty())
      fail(ErrorCode::start_failed, "cannot link the services: " + printable(trim(log)),
           "use an engine whose containers may have NET_ADMIN, on a kernel with veth and bridge");
  };
  for (std::size_t network = 0; network < links.size(); ++network) {
    throw_if_cancelled(stop);
    std::vector<std::future<void>> steps;
    for (const auto member : links[network])
      steps.push_back(std::async(std::launch::async, link, network, member));
    for (auto& step : steps) step.get();
  }
  return addresses_on(links);
}

}  // namespace sandboxctl::backend::docker
