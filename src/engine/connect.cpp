#include <unistd.h>

#include <sandboxctl/error.h>

#include "base/environment.h"
#include "engine/docker/docker_engine.h"

namespace sandboxctl::engine {

std::vector<std::string> healthcheck_argv(std::vector<std::string> test) {
  if (test.size() < 2) return {};
  if (test.front() == "CMD-SHELL") return {"/bin/sh", "-c", test[1]};
  test.erase(test.begin());
  return test;
}

std::shared_ptr<Engine> connect(const std::string& url, std::chrono::milliseconds timeout) {
  if (timeout.count() <= 0)
    fail(ErrorCode::invalid_argument, "the engine timeout must be above zero", "the default is 2m");
  return docker::make_engine(docker::find_endpoint(url), timeout);
}

std::vector<std::filesystem::path> usual_sockets() {
  const auto runtime = variable("XDG_RUNTIME_DIR").value_or("/run/user/" + std::to_string(::geteuid()));
  std::vector<std::filesystem::path> sockets{"/var/run/docker.sock", runtime + "/docker.sock",
                                             runtime + "/podman/podman.sock", "/run/podman/podman.sock"};
  if (const auto home = variable("HOME")) {
    sockets.insert(sockets.end(), {*home + "/.docker/desktop/docker.sock", *home + "/.docker/run/docker.sock",
                                   *home + "/.colima/default/docker.sock"});
  }
  return sockets;
}

}  // namespace sandboxctl::engine
