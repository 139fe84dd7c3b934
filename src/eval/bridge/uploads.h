#pragma once

#include <set>

#include "eval/job/archives.h"

namespace sandboxctl::eval {

/// Holds one caller's uploads, each unpacked and named by its digest. Only one thread at a time may add an
/// upload.
class Uploads {
 public:
  /// `max_bytes` limits each upload. All uploads together may hold four times that.
  Uploads(std::filesystem::path folder, std::uint64_t max_bytes);

  /// Gives the upload's digest. To make room, it drops the oldest uploads that are not `needed`.
  std::string add(const net::BodySource& archive, const std::set<std::string>& needed) const;
  /// Throws not_found.
  [[nodiscard]] std::filesystem::path find(const std::string& digest) const;

 private:
  void make_room(const std::set<std::string>& needed) const;

  std::filesystem::path folder_;
  std::uint64_t max_bytes_;
};

}  // namespace sandboxctl::eval
