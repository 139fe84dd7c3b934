#pragma once

#include "base/text.h"
#include "support/rig.h"

namespace sandboxctl::test {

/// Built from owner.cpp.
inline constexpr auto owner_program = BINARY_DIR "/test_owner";

inline Words volumes_of(const std::string& container) {
  const auto names = output_of(
      {"docker", "inspect", "--format", "{{range .Mounts}}{{if .Name}}{{.Name}} {{end}}{{end}}", container});
  const auto parts = split(trim(names), ' ');
  return {parts.begin(), parts.end()};
}

/// Not by `inspect`, which Podman also fails for a container that is only ending.
inline bool has_container(const std::string& name) {
  return !output_of({"docker", "ps", "--all", "--quiet", "--filter", "name=^/?" + name + "$"}).empty();
}

/// Kills a running container that the engine removes when it ends, and waits until it is gone.
inline void kill_until_gone(const std::string& name) {
  REQUIRE(output_of({"docker", "container", "inspect", "--format", "{{.State.Running}}", name}) == "true");
  // Podman looks the name up again after the signal, and reports a failure if the removal was quicker.
  const auto killed = run({"docker", "kill", name});
  INFO(killed.err);
  REQUIRE(eventually([&] { return !has_container(name); }));
}

/// The engine's volumes and this machine's mounts that name a rig's files.
inline std::string mounts_into(const Rig& rig) {
  return run({"bash", "-c",
              R"({ docker volume ls -q | xargs -r docker volume inspect; cat /proc/self/mountinfo; } | grep -F "$0")",
              rig.scratch})
      .out;
}

}  // namespace sandboxctl::test
