#pragma once

#include <functional>
#include <memory>

#include "backend/container.h"
#include "backend/image_store.h"
#include "backend/steps.h"
#include "client/client.h"
#include "state/folders.h"
#include "wire/config.h"

namespace sandboxctl::backend {

/// These are the arguments of prepare.sh.
struct Preparation {
  Identity account{};
  bool may_sudo = false;
};

/// A launch holds all that a back end needs to go from nothing to a server that answers.
struct Launch {
  /// The spec is resolved. It gives the route, the network's rules, the timeout and the choice of a node.
  const Spec& spec;
  const state::SandboxFolder& folder;
  Steps steps;
  std::string token{};
  std::string architecture{};
  /// The back end adds the server as the entrypoint, and the control directory if it can mount that.
  ContainerRequest container{};
  /// The back end adds the token's hash, and how the server is to listen.
  wire::Config server{};
  /// This is empty if the image is prepared already.
  std::optional<Preparation> preparation{};
  /// A back end with no image store calls this with a server that may install packages.
  std::function<void(client::Client&)> install{};
  /// A back end may enforce the ttl in addition to the server, in case root in the sandbox stops the server.
  std::optional<std::chrono::milliseconds> ttl{};
  /// The limit is in bytes, and is enforced only with Features::limits_disk.
  std::optional<std::uint64_t> disk{};
  /// If this is the id of a container that has ended or is paused, it runs again, and no other is made.
  std::string resumed{};
  /// Under Route::tcp the server gets this port of the host, unless it is zero.
  std::uint16_t server_port = 0;
};

struct Launched {
  Container container{};
  Route route = Route::tunnel;
  std::shared_ptr<client::Client> client{};
  wire::Health health{};
  std::vector<std::string> warnings{};
};

/// A reader gets a copy of these files from the root of a container that has ended.
struct EndedFiles {
  std::string container_id{};
  std::vector<std::string> paths{};
  /// The copies pass through this folder of the host.
  std::filesystem::path spool_folder{};

  [[nodiscard]] std::vector<std::string> folders() const;
};

/// Gives the lifetime of a server that ends only with its owner.
wire::Lifetime owned_lifetime(std::chrono::milliseconds start_timeout, bool is_remote);

}  // namespace sandboxctl::backend
