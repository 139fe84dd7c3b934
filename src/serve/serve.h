#pragma once

#include <sandboxctl/manager.h>

// This is all that the command line sees of `sandboxctl serve`.
namespace sandboxctl::serve {

struct Options {
  /// It describes the template `base`, and no sandbox gets more than it allows.
  Spec spec{};
  /// It keeps the keys and the records. Empty is `serve` in the state folder.
  std::filesystem::path folder{};
  /// This is `[ADDRESS:]PORT`. Empty is the loopback, at the folder's last port or else a free one.
  std::string listen{};
  std::string domain = "localhost";
  std::filesystem::path tls_certificate{}, tls_key{};
  /// Each is `NAME[=QUOTA]`. With none there is one, named `default`.
  std::vector<std::string> keys{};
  /// Each is `NAME[=IMAGE]`.
  std::vector<std::string> images{};
  /// Each is `NAME=HOST[:GUEST][:MODE]`.
  std::vector<std::string> mounts{};
  bool allows_builds = false;
};

/// Says how to reach a server that listens.
struct Access {
  /// These point E2B's SDKs at it, with the first key.
  Environment variables{};
  std::string page_url{}, operator_key{};
  /// It has a file for each key.
  std::filesystem::path folder{};
};

/// Serves until `stop`, and then throws Cancelled. The sandboxes go on.
void run(const Manager& manager, const Options& options, const std::function<void(const Access&)>& on_ready,
         const std::stop_token& stop);

}  // namespace sandboxctl::serve
