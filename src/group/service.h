#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backend/image_store.h"
#include "workspace/volumes.h"

namespace sandboxctl::group {

namespace fs = std::filesystem;
using Duration = std::chrono::milliseconds;
using Words = std::vector<std::string>;

/// The first service of a group has this name. The others are its sidecars.
inline constexpr auto main_service = "main";
/// A `main` with this command and no entrypoint needs no process.
inline Words idle_command() { return {"sh", "-c", "sleep infinity"}; }

/// An image is named by `reference`, or else built from the rest.
struct ImageSource {
  std::string reference{};
  fs::path context{};
  std::string dockerfile = "Dockerfile";
  Environment arguments{};
};

struct Dependency {
  enum class Until { started, healthy, completed };
  std::string service{};
  Until until = Until::started;
};

struct Restart {
  enum class When { never, on_failure, always };
  When when = When::never;
  /// Zero means no limit.
  std::uint32_t maximum = 0;
};

struct Service {
  std::string name{};
  /// The other services can also dial it by these names.
  Words aliases{};
  ImageSource image{};
  Environment env{};
  /// Each of these four defaults to the image's setting if it is missing or empty.
  std::optional<Words> entrypoint{}, command{};
  std::string user{}, workdir{};
  std::optional<backend::Healthcheck> healthcheck{};
  bool skips_healthcheck = false;
  Restart restart{};

  std::vector<Dependency> depends_on{};
  /// These volumes are shared with another service, or have options. They keep their names from the Compose
  /// file.
  std::vector<workspace::Volume> volumes{};
  /// Plain folders stand in for the service's other volumes.
  Words folders{};
  std::optional<double> cpus{};
  std::optional<std::uint64_t> memory{}, shm_size{};
};

}  // namespace sandboxctl::group
