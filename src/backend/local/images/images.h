#pragma once

#include <map>

#include "backend/backend.h"
#include "backend/local/images/layers.h"
#include "backend/local/images/manifest.h"
#include "backend/local/images/other_engines.h"

namespace sandboxctl::backend::local {

/// These are the store's images. Each is a configuration that names layers, and it is added only once they
/// are all there.
class LocalImages final : public ManagedImageStore {
 public:
  LocalImages(const Store& store, OtherEngines others) : store_(store), others_(std::move(others)) {}

  std::optional<Image> find(const std::string& reference) override;
  std::vector<TaggedImage> list(const std::string& repository) override;
  std::vector<StoredImage> list_all() override;
  StoredImage describe(const std::string& image) override;
  bool remove(const std::string& image, Parents parents) override;
  std::vector<StoredImage> prune() override;

  void make_empty(const std::string& reference) override;
  std::vector<StoredImage> import_archive(const Source& archive, const std::string& reference,
                                          const std::stop_token& stop) override;
  std::optional<std::string> find_base(const std::string& reference) override {
    return others_.find_base(reference);
  }
  std::string build(const BuildRequest& request) override;
  [[nodiscard]] Environment proxy_variables() const override;
  bool may_hide_changes(const std::string& /*container_id*/) override { return false; }
  bool sees_new_file(const std::string& /*container_id*/, const std::string& /*path*/) override {
    return true;
  }
  std::string commit(const std::string& container_id, const CommitRequest& request) override;
  std::uint64_t checkpoint(const std::string& container_id, const CommitRequest& request) override;
  void remove_checkpoints(const std::vector<std::string>& references) override;
  std::string add_files(const std::string& base, const Source& tar, const std::string& reference,
                        const EventHandler& emit) override;

  /// Looks in the store, then in the user's Docker or Podman, and then in the registry.
  Image obtain(const WantedImage& wanted, const EventHandler& emit, const std::stop_token& stop);
  /// Throws image_not_found.
  [[nodiscard]] ImageConfig require(const std::string& reference) const;
  /// Keeps a cached layer for as long as an image.
  void keep_with(const std::string& id, const std::string& layer) const;

 private:
  struct Tag {
    std::string id{};
    /// For an image that was taken from another engine, this is its id there.
    std::string foreign_id{};
  };
  using Tags = std::map<std::string, Tag>;

  [[nodiscard]] fs::path folder_of(const std::string& id) const;
  [[nodiscard]] Tags read_tags() const;
  void write_tags(const Tags& tags) const;
  /// Takes an id or its first 12 digits or more. Gives an empty string for anything else.
  [[nodiscard]] std::string id_spelled(const std::string& text) const;
  [[nodiscard]] std::optional<ImageConfig> load(const std::string& reference) const;
  [[nodiscard]] StoredImage summarise(const ImageConfig& config, const std::string& reference) const;
  /// The layers must be pinned. `reference` may be empty.
  std::string add(const ImageConfig& config, const std::string& reference,
                  const std::string& foreign_id = {});
  std::string take(const ForeignImage& image, const std::string& reference, const std::stop_token& stop);
  void discard(const std::string& id) const;
  void remove_unused_layers() const;

  const Store& store_;
  OtherEngines others_;
};

}  // namespace sandboxctl::backend::local
