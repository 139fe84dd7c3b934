#pragma once

#include <unistd.h>

#include <map>
#include <string>

#include "support/rig.h"

namespace sandboxctl::test {

/// Root or an ordinary user at the command line, with a folder of their own for the rig's sandbox to mount.
class Caller {
 public:
  explicit Caller(const Rig& rig, uid_t uid = ::geteuid(), const std::string& folder = "work");

  /// Any program, as this user, in `work`.
  [[nodiscard]] Words program(const Words& argv) const;
  [[nodiscard]] Words cli(const Words& arguments) const { return program(Words{binary_} + arguments); }

  /// `sandboxctl VERB NAME ARGUMENTS...`, for the rig's sandbox.
  [[nodiscard]] Finished call(const std::string& verb, const Words& arguments = {}) const;
  /// The same, which gives stdout and throws if it fails.
  std::string must(const std::string& verb, const Words& arguments = {}) const;

  /// Starts the rig's sandbox on `work`, and gives what it told.
  std::string start(const std::string& mode, const std::string& image = bare, const Words& flags = {}) const;
  /// Run a script in `work` and in the sandbox. They give stdout, and throw if it fails.
  std::string on_host(const std::string& script) const;
  std::string as_agent(const std::string& script) const { return must("shell", {"-c", script}); }

  const uid_t uid;
  const fs::path home;
  const fs::path work;
  /// More variables, as `NAME=VALUE`.
  Words env;

 private:
  const Rig& rig_;
  fs::path binary_ = beside_tests("sandboxctl");
  Words credentials_;
};

/// Whom this process can act as: itself and, if it is root, an ordinary user. A store of the local engine has
/// only one user.
std::vector<uid_t> possible_callers();

/// By path, what git would know of each file and link.
using Tree = std::map<std::string, std::string>;

Tree host_tree(const fs::path& folder);
Tree agent_tree(const Caller& caller);
/// The paths at which two trees differ.
Words differences(const Tree& one, const Tree& other);

}  // namespace sandboxctl::test
