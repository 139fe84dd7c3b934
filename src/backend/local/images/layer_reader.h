#pragma once

#include <sandboxctl/units.h>

#include "layer/entry.h"

namespace sandboxctl::backend::local {

struct LayerLimits {
  /// This bounds both the archive once it is decompressed, and the sum of its files' sizes.
  std::uint64_t bytes = 256 * GiB;
  std::uint64_t entries = 4'000'000;
};

/// Says what a name that starts with `.wh.` is.
enum class Whiteouts { delete_files, are_files };

/// Reads a hostile tar archive, which may be compressed, and gives the digits of its digest once
/// decompressed. Devices and sockets are left out. Throws UsageError for a damaged archive, a path that leads
/// out, and a limit.
std::string read_layer(const Source& archive, const layer::Receiver& receiver,
                       Whiteouts whiteouts = Whiteouts::delete_files, const LayerLimits& limits = {});

/// Reads a tar archive that we have made.
void read_own_archive(std::string_view archive, const layer::Receiver& receiver);

}  // namespace sandboxctl::backend::local
