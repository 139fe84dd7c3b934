#include "workspace/attachments.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "wire/config.h"
#include "workspace/shared_layer.h"
#include "workspace/start/file_copies.h"
#include "workspace/start/repositories.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

// The agent has none of the caller's other groups.
bool can_write(Identity agent, const fs::path& path) {
  const auto status = status_of(open_file(path, O_PATH).get());
  const mode_t by_group = status.st_gid == agent.gid ? S_IWGRP : S_IWOTH;
  return (agent.uid == 0 || status.st_uid == agent.uid || (status.st_mode & by_group) != 0) &&
         ::access(path.c_str(), W_OK) == 0;
}

// Where the kernel lets only root make a whiteout, the fill removes the user's `.git` through the server.
void make_hidden_layer(const fs::path& state) {
  fs::create_directory(state / "hidden");
  ::mknod((state / "hidden/.git").c_str(), S_IFCHR, 0);
}

class Attacher {
 public:
  Attacher(const Spec& spec, Identity agent, const MountFolders& folders)
      : spec_(spec), agent_(agent), folders_(folders) {}

  Attachments attach_all() && {
    for (std::size_t index = 0; index < spec_.mounts.size(); ++index) {
      const auto& mount = spec_.mounts[index];
      if (is_tracked(mount)) fs::create_directories(folders_.state_of(index));
      if (mount.mode == MountMode::cow) {
        overlay(index);
      } else if (mount.mode != MountMode::copy) {
        bind(index);
      } else if (fs::is_directory(mount.host)) {
        made_.volumes.push_back({mount.guest});
      }
    }
    return std::move(made_);
  }

 private:
  // A root caller can show any folder as the agent's. Anyone else's agent is that caller.
  fs::path source_of(std::size_t index) {
    const auto& mount = spec_.mounts[index];
    const auto owner = owner_of(mount.host);
    if (::geteuid() == 0 && owner.uid != agent_.uid) {
      try {
        auto view = mount_id_mapped(mount.host, owner, agent_, folders_.idmap_dir / std::to_string(index),
                                    mount.mode == MountMode::rw ? ViewAccess::write : ViewAccess::read);
        made_.agent_writes_as_root |= mount.mode == MountMode::rw;
        return view;
      } catch (const Error& error) {
        // Unmapped, the agent can still read whatever anyone can.
        if (mount.mode == MountMode::ro) return mount.host;
        refuse_mount(mount, std::string{"its owner cannot be mapped to the agent: "} + error.what(),
                     "give the folder to an ordinary user, or mount it :copy or :ro");
      }
    }
    if (mount.mode != MountMode::ro && !can_write(agent_, mount.host)) {
      refuse_mount(mount, "the agent, with uid " + std::to_string(agent_.uid) + ", could not write to it",
                   "make it your own and writable, or mount it :copy or :ro");
    }
    return mount.host;
  }

  void bind_and_identify(const fs::path& source, const std::string& target, bool read_only) {
    made_.binds.push_back({source, target, read_only});
    made_.mount_identities[target] = file_identity(source);
  }

  // A link gives any path a name that is safe among a mount's options.
  [[nodiscard]] fs::path link_to(const fs::path& source, std::size_t index) const {
    const auto state = folders_.state_of(index);
    fs::create_directories(state);
    replace_with_link(open_file(state, O_PATH).get(), "lower", source);
    return state / "lower";
  }

  [[nodiscard]] fs::path plain(const fs::path& source, std::size_t index) const {
    return source.native().find_first_of(",\"") == std::string::npos ? source : link_to(source, index);
  }

  void bind(std::size_t index) {
    const auto& mount = spec_.mounts[index];
    const auto source = plain(source_of(index), index);
    bind_and_identify(source, mount.guest, mount.mode == MountMode::ro);
    if (mount.mode != MountMode::rw) return;
    for (const auto& file : spec_.source_files) {
      if (file == mount.host) made_.binds.back().read_only = true;
    }
    for (const auto& file : spec_.source_files) {
      if (file == mount.host || !is_within(file, mount.host) || !is_regular_file(symlink_status(file)))
        continue;
      protect(index, source, file.lexically_relative(mount.host));
    }
  }

  // The folders on the way become mount points too, or the agent could rename one and make another.
  void protect(std::size_t index, const fs::path& source, const fs::path& file) {
    const auto covered = covered_paths(spec_.mounts, index);
    fs::path path;
    for (const auto& part : file) {
      path /= part;
      if (std::ranges::count(covered, path.string()) > 0) return;
      const auto target = (spec_.mounts[index].guest / path).string();
      if (std::ranges::count(made_.binds, target, &Bind::target) > 0) continue;
      made_.binds.push_back({source / path, target, path == file});
    }
  }

  void overlay(std::size_t index) {
    const auto& mount = spec_.mounts[index];
    const auto state = folders_.state_of(index);
    if (state.native().find_first_of(",:\\\"") != std::string::npos) {
      refuse_mount(mount,
                   "an overlay cannot use a state folder with a comma, colon, quote or backslash in its path",
                   "set SANDBOXCTL_STATE_DIR");
    }
    const auto source = source_of(index);
    fs::create_directory(state / "work");
    if (fs::create_directory(state / "upper")) {
      make_hidden_layer(state);
      make_readable_folder(snapshots_folder(state));
      fs::permissions(state / "upper", fs::status(mount.host).permissions());
      if (::geteuid() == 0) check(::chown((state / "upper").c_str(), agent_.uid, agent_.gid), "make a layer");
    }
    Overlay layers{{link_to(source, index)}, state / "upper", state / "work", has_user_xattrs(state)};
    if (!layers.user_xattrs) layers.lowers.insert(layers.lowers.begin(), state / "hidden");
    const auto shared = shared_lowers(state);
    layers.lowers.insert(layers.lowers.begin(), shared.begin(), shared.end());
    made_.volumes.push_back({mount.guest, std::move(layers)});
    bind_and_identify(state / "upper", layer_path(index), true);
    // Root in the sandbox could read the hidden files there.
    if (!spec_.root && !spec_.sudo)
      bind_and_identify(plain(source, index), layer_path(index) + "-lower", true);
    if (fs::exists(snapshots_folder(state)))
      made_.binds.push_back({snapshots_folder(state), borrowed_objects_path(mount), true});
  }

  const Spec& spec_;
  Identity agent_;
  const MountFolders& folders_;
  Attachments made_;
};

}  // namespace

Attachments attach(const Spec& spec, Identity agent, const MountFolders& folders) {
  return Attacher{spec, agent, folders}.attach_all();
}

bool has_user_xattrs(const fs::path& state) { return !fs::exists(state / "hidden"); }

std::string layer_path(std::size_t mount) {
  return std::string{wire::private_folder} + "/layer" + std::to_string(mount);
}

}  // namespace sandboxctl::workspace
