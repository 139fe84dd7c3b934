#pragma once

#include "support/servers.h"

namespace sandboxctl::test {

/// The local engine with a store of its own in the rig's scratch folder. For guest_account it is rootless.
class LocalEngine {
 public:
  /// `images` are imported from the tests' Docker.
  LocalEngine(const Rig& rig, uid_t uid, const Words& images);

  /// These give the words that run our two programs as the engine's user.
  [[nodiscard]] Words cli(const Words& arguments) const;
  [[nodiscard]] Words tests(const std::string& runtime) const;

  /// The containers, volumes and unfinished files that remain.
  [[nodiscard]] std::string leftovers() const;

  const fs::path home;
  const std::string url;

 private:
  Words user_;
};

}  // namespace sandboxctl::test
