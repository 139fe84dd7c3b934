#include "backend/local/images/layers.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/local/images/layer_reader.h"
#include "backend/local/images/manifest.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::backend::local {

// An empty image has no layer, and an overlay needs one, so the empty mount point serves.
wire::OverlayMount overlay_of_layers(const fs::path& target, std::vector<std::string> lowers,
                                     const fs::path& upper, const fs::path& work, bool is_volatile) {
  if (lowers.empty()) lowers.push_back(target);
  return {target, std::move(lowers), upper, work,
          std::string{"userxattr,index=off,metacopy=off"} + (is_volatile ? ",volatile" : "")};
}

// The files are one level down, since an ordinary user can rename only a folder of their own.
PinnedLayer Layers::obtain(const std::string& name, const std::function<void(const fs::path&)>& write,
                           const std::stop_token& stop) const {
  if (auto lock = lock_folder(folder_of(name), LOCK_SH)) return {name, std::move(lock)};
  TempFolder folder{store_, name, stop};
  if (auto lock = lock_folder(folder_of(name), LOCK_SH)) return {name, std::move(lock)};
  fs::create_directory(folder.path() / "files");
  write(folder.path() / "files");
  // Otherwise a power cut could leave a layer whose files are empty.
  check(::syncfs(open_file(folder.path(), O_RDONLY).get()), "write the layer to the disk");
  const auto held = store_.lock();
  auto lock = folder.move_to(folder_of(name));
  check(::flock(lock.get(), LOCK_SH), "lock the layer");
  return {name, std::move(lock)};
}

void Layers::unpack(const Source& archive, const std::string& name, const fs::path& folder) const {
  const auto entries = [&](const layer::Receiver& add) {
    require_digest("an unpacked layer", "sha256:" + name, read_layer(archive, add));
  };
  store_.run_helper({.job = {.unpack_into = folder}, .entries = entries});
}

std::vector<PinnedLayer> Layers::pin(const std::vector<std::string>& names) const {
  std::vector<PinnedLayer> pins;
  for (const auto& name : names) {
    pins.push_back({name, lock_folder(folder_of(name), LOCK_SH)});
    if (!pins.back().lock)
      fail(ErrorCode::image_not_found, "a layer of the image has been removed",
           "pull or import the image again");
  }
  return pins;
}

// Overlayfs refuses a folder that is given twice. The higher copy does all that the lower one would.
std::vector<std::string> Layers::as_lowers(const std::vector<std::string>& names) const {
  std::vector<std::string> lowers;
  std::set<std::string> seen;
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    if (seen.insert(*name).second) lowers.push_back(folder_of(*name) / "files");
  }
  return lowers;
}

std::uint64_t Layers::size_of(const std::string& name) const {
  const auto lock = lock_folder(folder_of(name), LOCK_SH);
  if (!lock) return 0;
  const auto note = folder_of(name) / "size";
  if (const auto size = parse_integer<std::uint64_t>(read_whole_file(note).value_or(""))) return *size;
  const auto size = store_.measure(folder_of(name) / "files");
  try {
    replace_file(note, std::to_string(size));
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): a full disk is when images must be listed
  }
  return size;
}

void Layers::remove_unused(const std::function<std::set<std::string>()>& in_use) const {
  {
    const auto held = store_.lock();
    const auto used = in_use();
    for (const auto& name : names_in(store_ / "layers")) {
      if (used.contains(name)) continue;
      const auto lock = lock_folder(folder_of(name), LOCK_EX | LOCK_NB);
      if (lock && store_.move_out(folder_of(name)) == folder_of(name)) store_.remove({folder_of(name)});
    }
  }
  store_.remove_abandoned();
}

}  // namespace sandboxctl::backend::local
