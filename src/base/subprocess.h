#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <future>
#include <optional>
#include <stop_token>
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
  /// This is the program's whole environment, as `NAME=VALUE` entries.
  std::vector<std::string> env{};
  std::filesystem::path cwd = "/";
  std::string_view input{};
  /// If set, this descriptor is the program's stdin in place of `input`.
  int input_fd = -1;
  /// Only root can set a user.
  std::optional<Identity> user{};
  /// The program is killed after this time.
  std::optional<std::chrono::milliseconds> timeout{};
};

struct SubprocessEnd {
  /// The status is 127 if the program could not be run, and 128+n after signal n.
  int status = 0;
  std::string out{}, err{};
};

/// Runs a program on the host, and waits for it.
SubprocessEnd run_subprocess(Subprocess subprocess);

/// Starts a program with `socket` as its stdin and stdout, which should exit when the socket closes. It gets
/// its own session, so Ctrl-C does not reach it. Only `argv`, `env` and `cwd` are used.
void start_peer(Subprocess subprocess, int socket, int err);

/// Starts a program that outlives this process, in its own session and with none of our descriptors. Only
/// `argv`, which must start with a path, `env` and `input_fd` are used. Another thread does the launch, and
/// the future reports its outcome. `out`, if given, becomes stdout. Both descriptors must stay open until the
/// future is ready.
std::future<void> start_detached(Subprocess subprocess, int out = -1);

/// Starts a program in its own session, and in the folder `/`. Only `argv`, which must start with a path, and
/// `env` are used. The program's descriptors are `descriptors` in order, with /dev/null for -1, and no
/// others.
pid_t spawn_program(Subprocess subprocess, const std::vector<int>& descriptors);

/// Waits for a child, and gives its status as SubprocessEnd does. A stop sends its process group SIGTERM.
int wait_for_program(pid_t child, const std::stop_token& stop = {});

/// Looks on PATH, and then in the system's folders, which an ordinary user's PATH may lack.
std::optional<std::filesystem::path> find_installed(const std::string& program);

/// Gives this process's environment in the form of Subprocess::env.
std::vector<std::string> own_environment();

}  // namespace sandboxctl
