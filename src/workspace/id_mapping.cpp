#include "workspace/id_mapping.h"

#include <fcntl.h>
#include <sys/mount.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/fd.h"
#include "base/process.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

// Every id is mapped, since a writer whose id is not gets EOVERFLOW.
std::string swapping(std::uint32_t one, std::uint32_t other) {
  std::string map;
  const auto add = [&](std::uint32_t from, std::uint32_t to, std::uint32_t count) {
    if (count > 0)
      map += std::to_string(from) + " " + std::to_string(to) + " " + std::to_string(count) + "\n";
  };
  const auto [low, high] = std::minmax(one, other);
  add(0, 0, low);
  add(low, high, 1);
  if (low != high) {
    add(low + 1, low + 1, high - low - 1);
    add(high, low, 1);
  }
  add(high + 1, high + 1, UINT32_MAX - high - 1);
  return map;
}

// A mapping is given to the kernel as a user namespace.
UniqueFd make_mapping(Identity owner, Identity agent) {
  return make_user_namespace([&](pid_t inside) {
    const auto folder = "/proc/" + std::to_string(inside);
    write_all(open_file(folder + "/uid_map", O_WRONLY).get(), swapping(owner.uid, agent.uid), "a uid map");
    write_all(open_file(folder + "/gid_map", O_WRONLY).get(), swapping(owner.gid, agent.gid), "a gid map");
  });
}

// Making one forks this process, which slows all its threads, so each is kept.
int mapping_between(Identity owner, Identity agent) {
  static std::mutex mutex;
  static std::map<std::array<std::uint32_t, 4>, UniqueFd> mappings;
  const std::scoped_lock lock{mutex};
  auto& mapping = mappings[{owner.uid, owner.gid, agent.uid, agent.gid}];
  if (!mapping) mapping = make_mapping(owner, agent);
  return mapping.get();
}

}  // namespace

fs::path mount_id_mapped(const fs::path& source, Identity owner, Identity agent, const fs::path& point,
                         ViewAccess access) {
  const int mapping = mapping_between(owner, agent);
  const UniqueFd view{
      check(::open_tree(AT_FDCWD, source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC), "clone the mount")};
  mount_attr change{.attr_set = MOUNT_ATTR_IDMAP,
                    .attr_clr = 0,
                    .propagation = MS_PRIVATE,
                    .userns_fd = static_cast<std::uint64_t>(mapping)};
  if (access == ViewAccess::read) change.attr_set |= MOUNT_ATTR_RDONLY;
  check(::mount_setattr(view.get(), "", AT_EMPTY_PATH, &change, sizeof change), "id-map the mount");

  hold_idmap_dir(point.parent_path());
  if (fs::is_directory(source)) fs::create_directory(point);
  open_file(point, fs::is_directory(source) ? O_PATH : O_WRONLY | O_CREAT, 0600);
  check(::move_mount(view.get(), "", AT_FDCWD, point.c_str(), MOVE_MOUNT_F_EMPTY_PATH), "stage the mount");
  return point;
}

}  // namespace sandboxctl::workspace
