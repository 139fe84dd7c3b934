#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// These types say what a back end is to mount, in terms that every back end has.
namespace sandboxctl::workspace {

struct Bind {
  std::filesystem::path source{};
  std::string target{};
  bool read_only = false;
};

struct Overlay {
  /// A name in an earlier layer hides the same name in the later ones.
  std::vector<std::filesystem::path> lowers{};
  std::filesystem::path upper{}, work{};
  /// The overlay keeps its metadata in `user.` attributes, and then cannot rename a folder.
  bool user_xattrs = false;

  /// Gives the mount's options, other than its folders. An index or a copy of metadata alone would leave a
  /// changed file's content outside the upper layer.
  [[nodiscard]] std::string options() const {
    return std::string{user_xattrs ? "userxattr" : "redirect_dir=on"} + ",index=off,metacopy=off";
  }
};

/// A volume lasts as long as its container. It starts empty, unless it is an overlay.
struct Volume {
  std::string target{};
  std::optional<Overlay> overlay{};
  /// A named volume can be shared, starts with the first container's files, and stays until it is removed.
  std::string name{};
  bool read_only = false;
  /// A named volume with this flag takes none of the image's files.
  bool starts_empty = false;
  /// A new volume starts with the files of these layers, the top one first, and shares them until it changes
  /// them. They must stay for as long as the volume does. This needs Features::shares_volume_layers.
  std::vector<std::filesystem::path> layers{};
};

}  // namespace sandboxctl::workspace
