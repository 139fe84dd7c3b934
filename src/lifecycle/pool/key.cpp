#include "lifecycle/pool/key.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <sandboxctl/sandboxctl.h>

#include "base/folder.h"
#include "base/sha256.h"
#include "base/text.h"
#include "lifecycle/image/base_image.h"
#include "workspace/mounts.h"

namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;

// A mount stays with the file that it was made of, and an overlay with those that it has looked up.
std::vector<fs::path> held_paths(const Spec& spec, const Mount& mount) {
  if (mount.mode == MountMode::copy) return {};
  std::vector<fs::path> paths{mount.host};
  const auto hold = [&](const fs::path& guest) {
    if (workspace::is_within(guest, mount.guest))
      paths.push_back(mount.host / guest.lexically_relative(mount.guest));
  };
  if (mount.mode == MountMode::cow) {
    hold(spec.workdir);
    for (const auto& other : spec.mounts) hold(other.guest);
  }
  for (const auto& file : spec.source_files) {
    if (mount.mode == MountMode::rw && workspace::is_within(file, mount.host)) paths.push_back(file);
  }
  return paths;
}

// Unlike a device's number, this is the same after a reboot.
std::string lasting_identity(const fs::path& path) {
  struct stat file{};
  struct statvfs filesystem{};
  if (::stat(path.c_str(), &file) < 0 || ::statvfs(path.c_str(), &filesystem) < 0) return {};
  return std::to_string(filesystem.f_fsid) + ":" + std::to_string(file.st_ino);
}

}  // namespace

Spec waiting_spec(Spec spec) {
  spec.name.clear();
  spec.env.clear();
  spec.init.clear();
  spec.packages.clear();
  spec.build_secrets.clear();
  spec.tools.clear();
  spec.policy.reset();
  spec.model_policy.reset();
  spec.providers.clear();
  spec.bridge.reset();
  spec.ttl = spec.idle_timeout = std::nullopt;
  spec.run_entrypoint = spec.durable = spec.discard_work = false;
  return spec;
}

// It starts from the whole record, so that a field that is added to the spec must match until it is freed
// here.
std::string fixed_settings_digest(const Spec& spec) {
  state::Record shape{.spec = waiting_spec(spec), .agent = workspace::agent_identity(spec.mounts, {})};
  shape.spec.start_timeout = {};
  shape.spec.source_files.clear();
  shape.spec.show_secrets.clear();
  std::string files;
  for (auto& mount : shape.spec.mounts) {
    for (const auto& path : held_paths(spec, mount)) files += lasting_identity(path) + "\n";
    if (mount.mode == MountMode::copy) mount.host = fs::is_directory(mount.host) ? "folder" : "file";
  }
  return sha256_hex(encode(shape) + files);
}

std::string place_of(const Manager::Context& context) {
  return context.backend->address() + " from " +
         std::string{trim(read_whole_file("/proc/sys/kernel/hostname").value_or(""))};
}

std::string pool_key(const Manager::Context& context, const Spec& spec) {
  const std::vector<std::string> parts{fixed_settings_digest(spec), place_of(context), std::string{version()},
                                       spec.platform, installation_recipe(spec)};
  return sha256_hex(join(parts, "\n")).substr(0, 16);
}

}  // namespace sandboxctl::lifecycle
