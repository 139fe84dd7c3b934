#pragma once

#include "backend/local/images/layers.h"
#include "backend/local/images/manifest.h"

namespace sandboxctl::backend::local {

/// The layers of this image are in the store, and the image itself is not yet.
struct UnpackedImage {
  ImageConfig config{};
  std::vector<PinnedLayer> pins{};
  /// The archive gives the image these names.
  std::vector<std::string> names{};
};

/// Unpacks the images of an archive of `docker save`, of the OCI's layout, or of a root file system. With
/// `wants_one`, an archive of several is refused. The result is never empty.
std::vector<UnpackedImage> unpack_archive(const Store& store, const Source& archive, bool wants_one,
                                          const std::stop_token& stop);

/// Does the same for a file that is not compressed.
std::vector<UnpackedImage> unpack_archive_file(const Store& store, int file, bool wants_one,
                                               const std::stop_token& stop);

/// Gives a source of `size` bytes of a file from `start`, which throws Cancelled after a stop.
Source part_of_file(int file, std::uint64_t start, std::uint64_t size, std::stop_token stop);

}  // namespace sandboxctl::backend::local
