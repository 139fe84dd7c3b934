#pragma once

#include "eval/task/files.h"
#include "net/headers.h"

// These functions handle the tar archives sent to and from a bridge, which hold only files and folders.
namespace sandboxctl::eval {

struct ArchiveLimits {
  /// The limit applies to both the compressed and the unpacked size.
  std::uint64_t bytes = 0;
  std::size_t entries = 0;
};

/// Unpacks an untrusted archive, gzipped or not, into a folder that holds no symlink. Throws UsageError at
/// the first entry that is not allowed, before its content is read.
void unpack_archive(const net::BodySource& source, const std::filesystem::path& folder, ArchiveLimits limits);

/// Leaves out symlinks.
void pack_archive(const HostFiles& files, const Sink& sink);

}  // namespace sandboxctl::eval
