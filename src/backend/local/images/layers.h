#pragma once

#include <set>

#include "backend/local/store.h"

namespace sandboxctl::backend::local {

/// A pinned layer is not removed, even if no image or container names it yet.
struct PinnedLayer {
  std::string name;
  UninheritedFd lock;
};

/// Gives the overlay of an image's layers. A volatile one never waits for the disk, and its upper layer may
/// be damaged by a power cut.
wire::OverlayMount overlay_of_layers(const fs::path& target, std::vector<std::string> lowers,
                                     const fs::path& upper, const fs::path& work, bool is_volatile);

/// These are the store's unpacked layers, which never change. An image's layer is named by its digest, so all
/// images share it. Those that we write have other names of the same form.
class Layers {
 public:
  explicit Layers(const Store& store) : store_(store) {}

  /// Gives the layer, which `write` first puts into an empty folder if it is missing. Of several callers that
  /// want one layer, only one writes it.
  [[nodiscard]] PinnedLayer obtain(const std::string& name, const std::function<void(const fs::path&)>& write,
                                   const std::stop_token& stop) const;
  /// Unpacks an image's layer into a folder, and throws unless its digest is `name`.
  void unpack(const Source& archive, const std::string& name, const fs::path& folder) const;
  /// Throws image_not_found if one is missing.
  [[nodiscard]] std::vector<PinnedLayer> pin(const std::vector<std::string>& names) const;

  /// Takes the names with the top layer last, and gives their folders with the top one first.
  [[nodiscard]] std::vector<std::string> as_lowers(const std::vector<std::string>& names) const;
  [[nodiscard]] std::uint64_t size_of(const std::string& name) const;

  /// Removes each layer that is neither pinned nor among those that `in_use` gives under the store's lock.
  void remove_unused(const std::function<std::set<std::string>()>& in_use) const;

 private:
  [[nodiscard]] fs::path folder_of(const std::string& name) const { return store_ / "layers" / name; }

  const Store& store_;
};

}  // namespace sandboxctl::backend::local
