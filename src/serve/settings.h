#pragma once

#include <list>

#include "lifecycle/context.h"
#include "serve/serve.h"
#include "tls/tls.h"

namespace sandboxctl::serve {

namespace fs = std::filesystem;

/// The time that this takes tells nothing of either text.
bool is_same_secret(std::string_view given, std::string_view expected);

struct Key {
  std::string name{}, secret{};
  /// The key may have this many sandboxes, and as many snapshots and builds.
  std::size_t quota = 0;
  bool is_operator = false;
};

/// These are the options, once checked, with what the server's folder adds to them. No thread changes them.
struct Settings {
  /// Locks the folder, makes any missing key, and listens. Throws UsageError.
  Settings(const Manager& its_manager, const Options& options);

  [[nodiscard]] bool allows_root() const { return spec.sudo || spec.root; }
  /// Gives the user of a call that names none.
  [[nodiscard]] std::string default_user() const { return spec.root ? "root" : "user"; }
  [[nodiscard]] std::chrono::milliseconds lifetime() const;
  /// Gives the domain as clients must write it, with any port.
  [[nodiscard]] std::string authority() const;
  /// Gives null for a secret that is no key's.
  [[nodiscard]] const Key* key_with(std::string_view secret) const;
  [[nodiscard]] Access access() const;

  Manager manager;
  std::shared_ptr<const Manager::Context> context;
  Spec spec;
  fs::path folder;
  std::string domain, address = "127.0.0.1";
  std::uint16_t port = 0;
  bool is_on_loopback = true;
  std::optional<tls::ServerIdentity> identity;
  /// The operator's is the last.
  std::vector<Key> keys;
  std::map<std::string, std::string> images;
  std::map<std::string, Mount> mounts;
  bool allows_builds;
  /// These are the most that a sandbox may have, or zero where the engine sets no bound.
  double cpus = 0;
  std::uint64_t memory = 0;
  /// This is the same for two servers only if they give their sandboxes the same.
  std::string grants;
  UniqueFd lock, listener;
};

}  // namespace sandboxctl::serve
