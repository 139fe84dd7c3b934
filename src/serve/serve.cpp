#include "serve/serve.h"

#include "base/process.h"
#include "serve/launch.h"
#include "serve/server.h"

namespace sandboxctl::serve {

void run(const Manager& manager, const Options& options, const std::function<void(const Access&)>& on_ready,
         const std::stop_token& stop) {
  allow_many_descriptors();
  const auto settings = std::make_shared<const Settings>(manager, options);
  prepare_images(*settings, stop);
  async::Loop loop{limits::threads};
  Server server{settings};
  server.sandboxes.recover();
  on_ready(settings->access());
  loop.run(accept_connections(server), stop);
}

}  // namespace sandboxctl::serve
