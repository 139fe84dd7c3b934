#pragma once

#include <memory>
#include <optional>

#include "support/rig.h"

// Real servers on the loopback, each with its files in a rig's scratch folder.
namespace sandboxctl::test {

std::string free_port();

/// An account that exists only for programs that run through as_guest_account(), and has spare ids.
inline constexpr uid_t guest_account = 4242;
/// The words that run a program as that account, which may use the engine.
Words as_guest_account(const Rig& rig);

/// TLS with client certificates, in front of a Unix socket.
class TlsFront {
 public:
  TlsFront(const Rig& rig, const fs::path& socket);

  /// The variables that lead a client to it.
  [[nodiscard]] Words env() const;

  const fs::path certificates;
  const std::string url;

 private:
  std::optional<Program> socat_;
};

class Sshd {
 public:
  explicit Sshd(const Rig& rig);

  /// Puts an `ssh` on PATH that has the key.
  [[nodiscard]] Words env() const;

  const fs::path folder;
  const std::string port = free_port();

 private:
  std::optional<Program> sshd_;
};

/// Podman's service with a store of its own, which holds these images. For guest_account it is rootless.
class Podman {
 public:
  Podman(const Rig& rig, uid_t uid, const Words& images);
  Podman(const Podman&) = delete;
  Podman& operator=(const Podman&) = delete;
  ~Podman();

  /// The output of the docker program, talking to it.
  std::string docker(const Words& arguments) const;

  const fs::path folder;
  const std::string url;

 private:
  std::unique_ptr<Program> service_;
};

/// A second Docker, with a network namespace and a store of its own, which holds `image`.
class Dockerd {
 public:
  Dockerd(const Rig& rig, const std::string& image);
  Dockerd(const Dockerd&) = delete;
  Dockerd& operator=(const Dockerd&) = delete;
  ~Dockerd();

  void restart();

  const fs::path folder;
  const std::string url;

 private:
  void start();
  void stop();

  std::unique_ptr<Program> daemon_;
};

}  // namespace sandboxctl::test
