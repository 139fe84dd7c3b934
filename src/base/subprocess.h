#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <future>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

namespace sandboxctl {

struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;

  bool operator==(const Identity&) const = default;
};

struct Subprocess {
  /// The program is looked for on this process's PATH.
  std::vector<std::string> argv{};
  /// All of its variables, as `NAME=VALUE`.
  std::vector<std::string> env{};
  std::filesystem::path cwd = "/";
  std::string_view input{};
  /// In place of `input`.
  int input_fd = -1;
  /// Needs root.
  std::optional<Identity> user{};
  /// After this it is killed.
  std::optional<std::chrono::milliseconds> timeout{};
};

struct SubprocessEnd {
  /// 127 if it could not be run, and 128+n after signal n.
  int status = 0;
  std::string out{}, err{};
};

/// Runs a program of the host's, and waits for it.
SubprocessEnd run_subprocess(Subprocess subprocess);

/// Starts one that has `socket` as its stdin and stdout, and is to end when that closes. It has a session of
/// its own, so Ctrl-C does not reach it. Only its `argv`, `env` and `cwd` count.
void start_peer(Subprocess subprocess, int socket, int err);

/// Starts one that outlives this process, with a session of its own and none of our descriptors. Only its
/// `argv`, whose program is a path, and its `env` count. It is launched from another thread, and the result
/// tells when that is done, or why it failed. `out`, if given, is its stdout, and must stay open until then.
std::future<void> start_detached(Subprocess subprocess, int out = -1);

/// This process's variables, as Subprocess takes them.
std::vector<std::string> own_environment();

}  // namespace sandboxctl
