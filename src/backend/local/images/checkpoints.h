#pragma once

#include "backend/local/containers.h"
#include "backend/local/images/layers.h"
#include "backend/local/images/manifest.h"

namespace sandboxctl::backend::local {

/// A checkpoint of a container's root is a layer with what has changed since the container's last one. The
/// configuration of its image lies in that layer's folder, so it is none of the user's images.
class RootCheckpoints {
 public:
  explicit RootCheckpoints(const Store& store) : store_(store) {}

  /// The image's id is its reference.
  [[nodiscard]] std::optional<ImageConfig> load(const std::string& reference) const;
  /// `image` is the container's. Gives the size of the new layer.
  [[nodiscard]] std::uint64_t add(const ContainerRecord& container, const ImageConfig& image,
                                  const CommitRequest& request) const;
  /// Its layer is then removed like any other that nothing uses.
  void release(const std::string& reference) const;
  [[nodiscard]] std::set<std::string> layers_in_use() const;

 private:
  [[nodiscard]] fs::path folder_of(const std::string& layer) const { return store_ / "layers" / layer; }
  [[nodiscard]] std::optional<ImageConfig> latest_of(const std::string& container_id) const;
  [[nodiscard]] std::vector<std::string> take_layers_to_merge(std::vector<std::string>& stack) const;

  const Store& store_;
};

}  // namespace sandboxctl::backend::local
