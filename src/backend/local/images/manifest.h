#pragma once

#include "backend/image_store.h"

// These read the documents of the OCI's image format, and Docker's that have the same members. All are
// hostile.
namespace sandboxctl::backend::local {

/// Overlayfs takes 500, and each sandbox adds two.
inline constexpr std::size_t max_layers = 480;
inline constexpr std::size_t max_document_bytes = 4 * MiB;

struct Descriptor {
  std::string digest{};
  std::uint64_t size = 0;
  /// This is `OS/ARCHITECTURE`, or empty.
  std::string platform{};
  /// In an archive's index, this is the image's name if it has one.
  std::string name{};
};

/// An index has only `manifests`.
struct Manifest {
  std::vector<Descriptor> manifests{};
  Descriptor config{};
  std::vector<Descriptor> layers{};
};

Manifest read_manifest(std::string_view text);

/// Follows indexes to the image for `architecture`. `fetch` gives the document of a descriptor.
Manifest choose_manifest(Manifest manifest, const std::string& architecture,
                         const std::function<std::string(const Descriptor&)>& fetch);

struct ImageConfig {
  /// Its id is the digest of `text`.
  Image image{};
  /// Each is the digits of a layer's digest before compression. The top layer comes last.
  std::vector<std::string> layers{};
  std::string text{};
};

ImageConfig read_image_config(std::string text);

/// Gives the configuration of an image that has these layers, and is otherwise `base` as `changes` alter it.
ImageConfig derive_image_config(const ImageConfig& base, const std::vector<std::string>& layers,
                                const CommitRequest& changes);

/// Gives the configuration of an image for this machine that has nothing but these layers.
ImageConfig plain_image_config(const std::vector<std::string>& layers);

/// Throws image_not_found unless `found`, the digits of some content's SHA-256, are those of `digest`.
void require_digest(const std::string& what, const std::string& digest, const std::string& found);

}  // namespace sandboxctl::backend::local
