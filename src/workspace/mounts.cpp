#include "workspace/mounts.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include <sandboxctl/error.h>

#include "base/environment.h"
#include "base/text.h"
#include "wire/config.h"
#include "wire/requests.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_mounts = 64;

// The start writes to these. Under a mount, it would change the host's files or fail.
constexpr std::array written_at_start{"/bin/sh",
                                      "/dev/sandboxctl",
                                      "/etc/gitconfig",
                                      "/etc/group",
                                      "/etc/gshadow",
                                      "/etc/hosts",
                                      "/etc/passwd",
                                      "/etc/profile.d",
                                      "/etc/shadow",
                                      "/etc/sudoers.d",
                                      "/home/agent",
                                      "/proc",
                                      "/opt/sandboxctl",
                                      "/usr/local/etc/gitconfig",
                                      "/var/log/sandboxctl"};

std::vector<fs::path> engine_sockets(const Secrets& secrets) {
  auto sockets = usual_engine_sockets();
  sockets.emplace_back("/run/containerd/containerd.sock");
  if (secrets.engine_path) sockets.push_back(*secrets.engine_path);
  return sockets;
}

// std::filesystem::equivalent will not compare two sockets.
bool is_same_file(const fs::path& first, const fs::path& second) {
  struct stat one{};
  struct stat other{};
  return ::stat(first.c_str(), &one) == 0 && ::stat(second.c_str(), &other) == 0 &&
         one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

// Compares files rather than names, which also catches a second mount of the same folder.
bool holds(const fs::path& outer, const fs::path& inner) {
  std::error_code missing;
  for (auto path = fs::canonical(inner, missing); !path.empty(); path = path.parent_path()) {
    if (is_same_file(path, outer)) return true;
    if (path == path.root_path()) break;
  }
  return false;
}

void resolve_host(Mount& mount, const Secrets& secrets) {
  std::error_code error;
  const auto resolved = fs::canonical(mount.host, error);
  if (error) refuse_mount(mount, error.message(), "check the path; a missing one is never created");
  wire::validate_text(resolved.native(), "a mount's path");

  if (holds(resolved, secrets.state_folder) || holds(secrets.state_folder, resolved)) {
    refuse_mount(mount,
                 "it would expose the state folder " + secrets.state_folder.string() + ", which holds tokens",
                 "mount a narrower folder, or set SANDBOXCTL_STATE_DIR to one outside it");
  }
  if (const auto& store = secrets.engine_path;
      store && fs::is_directory(*store, error) && (holds(resolved, *store) || holds(*store, resolved))) {
    refuse_mount(mount,
                 "it would expose the engine's store " + store->string() + ", which holds every sandbox",
                 "mount a narrower folder, or name a store outside it with --engine local:///PATH");
  }
  for (const auto& socket : engine_sockets(secrets)) {
    if (!holds(resolved, socket)) continue;
    refuse_mount(
        mount, "it would expose the engine's socket " + socket.string() + ", which is worth root on the host",
        "mount a narrower folder");
  }
  mount.host = resolved;
}

void resolve_guest(Mount& mount) {
  mount.guest = normal_guest_path(mount.guest);
  if (mount.guest == Mount{}.guest && !fs::is_directory(mount.host))
    mount.guest += "/" + mount.host.filename().string();
  const auto is_covered = [&](const char* path) { return is_within(path, mount.guest); };
  if (std::ranges::any_of(written_at_start, is_covered) || is_within(mount.guest, wire::install_folder)) {
    refuse_mount(mount, "the sandbox needs its own " + mount.guest,
                 "mount it at another path, such as /workspace");
  }
}

// A single file has no mount point of its own, so its upload would land in whatever is mounted there.
void require_outside_binds(const Mount& file, const std::vector<Mount>& mounts) {
  for (const auto& other : mounts) {
    if (is_tracked(other) || !is_within(file.guest, other.guest)) continue;
    refuse_mount(file, "a copy of a file cannot lie in the mount at " + other.guest,
                 "mount it :ro, or at another path");
  }
}

}  // namespace

void refuse_mount(const Mount& mount, const std::string& reason, const std::string& hint) {
  fail(ErrorCode::mount_refused, "cannot mount " + in_quotes(mount.host.string()) + ": " + reason, hint);
}

Identity owner_of(const fs::path& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return {status.st_uid, status.st_gid};
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::string normal_guest_path(const std::string& path) {
  wire::validate_text(path, "a path in the sandbox");
  if (!path.starts_with('/')) {
    fail(ErrorCode::invalid_argument, in_quotes(path) + " is not an absolute path",
         "start a path in the sandbox with '/'");
  }
  auto normal = fs::path{"/." + path}.lexically_normal().string();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

std::vector<Mount> resolve_mounts(std::vector<Mount> mounts, const Secrets& secrets) {
  if (mounts.size() > max_mounts) {
    fail(ErrorCode::limit_exceeded, "there are over " + std::to_string(max_mounts) + " mounts",
         "mount a folder that holds several of them");
  }
  std::set<std::string> guests;
  for (auto& mount : mounts) {
    resolve_host(mount, secrets);
    resolve_guest(mount);
    if (!guests.insert(mount.guest).second) {
      refuse_mount(mount, "another mount is at " + mount.guest,
                   "give each its own path, as in HOST:/data:ro");
    }
  }
  for (auto& mount : mounts) {
    if (!is_tracked(mount) || fs::is_directory(mount.host)) continue;
    if (!fs::is_regular_file(mount.host))
      refuse_mount(mount, "it is no folder or regular file", "mount it :rw or :ro");
    require_outside_binds(mount, mounts);
    mount.mode = MountMode::copy;  // an overlay is always a folder
  }
  return mounts;
}

Identity agent_identity(const std::vector<Mount>& mounts, Identity usual) {
  Identity agent{::geteuid(), ::getegid()};
  if (agent.uid == 0 && !mounts.empty()) agent = owner_of(mounts.front().host);
  if (agent.uid == 0) agent = usual;
  if (agent.uid == 0) return fallback_agent;
  // Group 0 can write parts of many images.
  if (agent.gid == 0) agent.gid = agent.uid;
  return agent;
}

std::vector<std::string> covered_paths(const std::vector<Mount>& mounts, std::size_t index) {
  const auto prefix = mounts.at(index).guest + "/";
  std::vector<std::string> paths;
  for (const auto& other : mounts) {
    if (other.guest.starts_with(prefix)) paths.push_back(other.guest.substr(prefix.size()));
  }
  return paths;
}

std::vector<std::filesystem::path> usual_engine_sockets() {
  const auto runtime = variable("XDG_RUNTIME_DIR").value_or("/run/user/" + std::to_string(::geteuid()));
  std::vector<std::filesystem::path> sockets{"/var/run/docker.sock", runtime + "/docker.sock",
                                             runtime + "/podman/podman.sock", "/run/podman/podman.sock"};
  if (const auto home = variable("HOME")) {
    sockets.insert(sockets.end(), {*home + "/.docker/desktop/docker.sock", *home + "/.docker/run/docker.sock",
                                   *home + "/.colima/default/docker.sock"});
  }
  return sockets;
}

}  // namespace sandboxctl::workspace
