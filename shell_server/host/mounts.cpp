#include "host/mounts.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

namespace sandboxctl::server {
namespace {

void enter_mount_namespace() {
  if (::unshare(CLONE_NEWNS) == 0 && ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0)
    return;
  if (errno != EPERM && errno != EACCES) fail_errno("make a mount namespace");
  fail(ErrorCode::engine_permission_denied,
       "this process may not make mounts, as in a container with the default settings",
       "run sandboxctl on the host, or start this container with --privileged");
}

// The options name each folder by a descriptor. So they fit in a page, and no path needs escaping.
int mount_overlay(const wire::OverlayMount& overlay) {
  std::vector<UniqueFd> folders;
  const auto name = [&](const std::string& path) {
    return std::to_string(folders.emplace_back(open_file(path, O_PATH | O_DIRECTORY)).get());
  };
  std::vector<std::string> lowers;
  std::ranges::transform(overlay.lowers, std::back_inserter(lowers), name);
  auto options = "lowerdir=" + join(lowers, ":") + "," + overlay.options;
  options += ",upperdir=" + name(overlay.upper);
  options += ",workdir=" + name(overlay.work);
  check(::chdir("/proc/self/fd"), "enter /proc");
  const int error = ::mount("overlay", overlay.target.c_str(), "overlay", 0, options.c_str()) < 0 ? errno : 0;
  check(::chdir("/"), "enter /");
  return error;
}

void mount_overlays(const std::vector<wire::OverlayMount>& overlays) {
  for (const auto& overlay : overlays) {
    const int error = mount_overlay(overlay);
    if (error == 0) continue;
    const std::string reason = std::strerror(error);
    if (&overlay != &overlays.front())
      fail(ErrorCode::mount_refused, "the engine cannot mount an overlay: " + reason, "mount with :copy");
    fail(ErrorCode::engine_error, "cannot mount the image's layers: " + reason,
         "use Linux 5.12 or later, and a store on ext4, XFS or Btrfs, which --engine local:///PATH names");
  }
}

}  // namespace

void make_mounts(const wire::HostJob& job) {
  enter_mount_namespace();
  mount_overlays(job.overlays);
  if (job.hides_unified_cgroup)
    check(::mount("none", "/sys/fs/cgroup/unified", "tmpfs", 0, nullptr), "hide the cgroup v2 tree");
  mount_attr read_only{.attr_set = MOUNT_ATTR_RDONLY, .attr_clr = 0, .propagation = 0, .userns_fd = 0};
  // A runtime runs itself again from a copy that no container can write, unless its file is read-only
  // already.
  if (const auto* runtime = job.runtime.empty() ? nullptr : job.runtime.front().c_str();
      runtime != nullptr && ::mount(runtime, runtime, nullptr, MS_BIND, nullptr) == 0)
    ::mount_setattr(AT_FDCWD, runtime, 0, &read_only, sizeof read_only);
  if (job.protects_cgroups) {
    check(::mount_setattr(AT_FDCWD, "/sys/fs/cgroup", AT_RECURSIVE, &read_only, sizeof read_only),
          "make the cgroups read-only");
  }
}

}  // namespace sandboxctl::server
