#pragma once

#include "eval/task/files.h"
#include "gateway/request.h"

// Tar archives to and from a bridge. They hold only files and folders.
namespace sandboxctl::eval {

struct ArchiveLimits {
  /// Both as it comes and unpacked.
  std::uint64_t bytes = 0;
  std::size_t entries = 0;
};

/// Unpacks a hostile one, gzipped or not, into a folder that holds no link. Throws UsageError at the first
/// entry that is not allowed, before its content is read.
void unpack_archive(const gateway::BodySource& source, const std::filesystem::path& folder,
                    ArchiveLimits limits);

/// Leaves out links.
void pack_archive(const HostFiles& files, const Sink& sink);

}  // namespace sandboxctl::eval
