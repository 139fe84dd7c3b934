#include "workspace/checkpoint/lower_layers.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include <sandboxctl/units.h>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/shared_layer.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

// Docker names every layer in a mount's options, which must fit in a page.
constexpr std::size_t max_packs_as_layers = 12;
// This file is written last, and marks the layers as complete.
constexpr auto missing_name = "missing";
constexpr auto making_layers = "make a layer in the state folder";

std::vector<std::string> largest_packs(const Manifest& manifest) {
  std::map<std::string, std::uint64_t> sizes;
  for (const auto& entry : manifest.entries) sizes[entry.pack] += entry.size + (16 * KiB);
  auto packs = manifest.packs;
  std::ranges::sort(packs, std::greater{},
                    [&](const std::string& pack) { return std::pair{sizes[pack], pack}; });
  packs.resize(std::min(packs.size(), max_packs_as_layers));
  std::vector<std::string> newest_first;
  std::copy_if(manifest.packs.rbegin(), manifest.packs.rend(), std::back_inserter(newest_first),
               [&](const std::string& pack) { return std::ranges::count(packs, pack) > 0; });
  return newest_first;
}

UniqueFd make_layer(const fs::path& path) {
  remove_tree(path);
  fs::create_directory(path);
  return open_file(path, O_RDONLY | O_DIRECTORY);
}

// No layer has a link above an entry, so a path can be used whole.
class LayerBuilder {
 public:
  LayerBuilder(const Manifest& manifest, const Packs& packs, const fs::path& folder)
      : manifest_(manifest),
        packs_(packs),
        shared_packs_(largest_packs(manifest)),
        top_(make_layer(folder / "top")),
        bottom_(make_layer(folder / "bottom")),
        lowers{folder / "top"} {
    for (const auto& pack : shared_packs_) lowers.push_back(packs.files_of(pack));
    lowers.push_back(folder / "bottom");
  }

  void build() {
    for (const auto& entry : manifest_.entries) {
      if (!entry.path.empty() && !add(entry)) note_missing(entry);
    }
    for (const auto& pack : shared_packs_)
      hide_outdated(open_file(packs_.files_of(pack), O_RDONLY).get(), "");
    for (const auto& entry : manifest_.entries) {
      if (entry.is_folder() && !entry.path.empty()) set_time(entry);
    }
  }

 private:
  // Gives false if the layers cannot show the entry as it was.
  bool add(const SavedEntry& entry) {
    const auto* const path = entry.path.c_str();
    if (const auto* parent = manifest_.find(parent_path(entry.path));
        parent == nullptr || !parent->is_folder())
      fail(ErrorCode::protocol_error, "the sandbox has listed a file that lies in no folder");
    if (entry.kind == tree::Kind::removed || entry.kind == tree::Kind::opaque_folder) hide_hosts(entry.path);
    if (entry.is_folder()) {
      check(::mkdirat(top_.get(), path, 0700), making_layers);
    } else if (entry.kind == tree::Kind::link) {
      check(::symlinkat(entry.target.c_str(), top_.get(), path), making_layers);
    } else if (entry.kind != tree::Kind::file) {
      return true;
    } else if (const auto file = packs_.open(entry); std::ranges::count(shared_packs_, entry.pack) > 0) {
      return has_attributes(status_of(file.get()), entry);
    } else {
      copy_to_top(file.get(), entry.path);
    }
    std::ignore = ::fchownat(top_.get(), path, entry.uid, entry.gid, AT_SYMLINK_NOFOLLOW);
    const mode_t for_caller = ::geteuid() != 0 && entry.is_folder() ? S_IRWXU : 0;
    if (entry.kind != tree::Kind::link) ::fchmodat(top_.get(), path, kept_mode(entry) | for_caller, 0);
    set_time(entry);
    const auto status = status_at(top_.get(), entry.path);
    return status && has_attributes(*status, entry);
  }

  static mode_t kept_mode(const tree::Entry& entry) { return entry.mode & 01777U; }

  static bool has_attributes(const struct stat& status, const tree::Entry& entry) {
    return status.st_uid == entry.uid && status.st_gid == entry.gid &&
           (S_ISLNK(status.st_mode) || (status.st_mode & ALLPERMS) == kept_mode(entry));
  }

  void set_time(const tree::Entry& entry) const {
    ::utimensat(top_.get(), entry.path.c_str(), std::array{entry.modified, entry.modified}.data(),
                AT_SYMLINK_NOFOLLOW);
  }

  void copy_to_top(int from, const std::string& path) {
    const UniqueFd to{
        check(::openat(top_.get(), path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), making_layers)};
    while (const auto count = read_or_fail(from, buffer_))
      write_sparse(to.get(), {buffer_.data(), count}, "a layer in the state folder");
  }

  void hide_hosts(const std::string& path) {
    if (!hidden_.empty() && is_at_or_below(path, hidden_)) return;
    for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1))
      ::mkdirat(bottom_.get(), path.substr(0, end).c_str(), 0700);
    check(::mknodat(bottom_.get(), path.c_str(), S_IFCHR, 0), making_layers);
    hidden_ = path;
  }

  // A pack also has the files that were deleted or replaced after its checkpoint.
  void hide_outdated(int folder, const std::string& path) const {
    for (const auto& child : read_folder(folder)) {
      const auto inner = child_path(path, child.name);
      const auto* entry = manifest_.find(inner);
      if (entry == nullptr || !(entry->is_folder() || entry->is_leaf())) {
        if (::mknodat(top_.get(), inner.c_str(), S_IFCHR, 0) < 0 && errno != EEXIST)
          fail_errno(making_layers);
      } else if (entry->is_folder() && child.is_folder) {
        hide_outdated(open_folder_at(folder, child.name).get(), inner);
      }
    }
  }

  // The layers already hide the host's side of an opaque folder.
  void note_missing(SavedEntry entry) {
    if (!missing.entries.empty() && is_at_or_below(missing.entries.back().path, entry.path)) return;
    if (!entry.path.empty()) note_missing(*manifest_.find(parent_path(entry.path)));
    if (entry.is_folder()) entry.kind = tree::Kind::folder;
    missing.entries.push_back(std::move(entry));
  }

  const Manifest& manifest_;
  const Packs& packs_;
  std::vector<std::string> shared_packs_;
  UniqueFd top_, bottom_;
  /// This is the latest path at which the bottom layer hides the host's files.
  std::string hidden_;
  std::vector<char> buffer_ = std::vector<char>(128 * KiB);

 public:
  std::vector<std::string> lowers;
  Manifest missing;
};

void make_layers(const SavedTree& saved, const Packs& packs, const fs::path& folder) {
  auto manifest = saved.manifest();
  try {
    LayerBuilder builder{manifest, packs, folder};
    builder.build();
    share_file(saved.manifest_file(), folder / shared_listing_name);
    write_all(open_file(folder / shared_lowers_name, O_WRONLY | O_CREAT | O_TRUNC, 0600).get(),
              join(builder.lowers, {"\0", 1}), "a layer in the state folder");
    manifest = std::move(builder.missing);
  } catch (const FileError& error) {
    // Before Linux 5.8 only root can make a whiteout, so the server must write everything.
    if (error.code() != ErrorCode::permission_denied) throw;
  }
  const auto unfinished = folder / random_temp_name();
  save(manifest, unfinished);
  fs::rename(unfinished, folder / missing_name);
}

}  // namespace

LowerLayers::LowerLayers(const SavedTree& saved, const Packs& packs)
    : folder_(packs.folder_of(saved.layers_pack)) {
  packs.use(saved.layers_pack);
  if (!fs::exists(folder_ / missing_name)) make_layers(saved, packs, folder_);
  missing_ = load_manifest(folder_ / missing_name);
}

std::vector<fs::path> LowerLayers::folders() const { return shared_lowers(folder_); }

void LowerLayers::add_to(const fs::path& mount_state) const {
  for (const auto* name : {shared_listing_name, shared_lowers_name}) {
    fs::remove(mount_state / name);
    if (fs::exists(folder_ / shared_lowers_name)) share_file(folder_ / name, mount_state / name);
  }
}

}  // namespace sandboxctl::workspace
