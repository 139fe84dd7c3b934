#include <unistd.h>

#include <sandboxctl/error.h>

#include "base/environment.h"
#include "base/text.h"
#include "engine/docker/docker_engine.h"
#include "engine/kubernetes/kubernetes_engine.h"

namespace sandboxctl::engine {

std::vector<std::string> healthcheck_argv(std::vector<std::string> test) {
  if (test.size() < 2) return {};
  if (test.front() == "CMD-SHELL") return {"/bin/sh", "-c", test[1]};
  test.erase(test.begin());
  return test;
}

Toleration parse_toleration(std::string_view text) {
  const auto halves = split(text, ':');
  const auto taint = split(halves.front(), '=');
  Toleration toleration{std::string{taint.front()},
                        taint.size() > 1 ? std::optional{std::string{taint.back()}} : std::nullopt,
                        std::string{halves.size() > 1 ? halves.back() : ""}};
  if (halves.size() <= 2 && taint.size() <= 2 && !toleration.key.empty() &&
      contains("::NoSchedule:PreferNoSchedule:NoExecute:", ":" + toleration.effect + ":"))
    return toleration;
  fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a toleration",
       "write KEY[=VALUE][:EFFECT], where EFFECT is NoSchedule, PreferNoSchedule or NoExecute");
}

std::shared_ptr<Engine> connect(const std::string& url, std::chrono::milliseconds timeout) {
  if (timeout.count() <= 0)
    fail(ErrorCode::invalid_argument, "the engine timeout must be above zero", "the default is 2m");
  const auto named = url.empty() ? variable("SANDBOXCTL_ENGINE").value_or("") : url;
  if (named.starts_with(kubernetes::scheme))
    return kubernetes::make_engine(kubernetes::find_access(named), timeout);
  return docker::make_engine(docker::find_endpoint(named), timeout);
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
