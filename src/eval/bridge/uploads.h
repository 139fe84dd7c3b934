#pragma once

#include <set>

#include "eval/job/archives.h"

namespace sandboxctl::eval {

/// What one caller has uploaded, unpacked and named by its digest. One thread at a time may add to it.
class Uploads {
 public:
  /// `most_bytes` is for each. All together may hold four times that.
  Uploads(std::filesystem::path folder, std::uint64_t most_bytes);

  /// Gives its digest. To make room it drops the oldest that are not `needed`.
  std::string add(const gateway::BodySource& archive, const std::set<std::string>& needed) const;
  /// Throws not_found.
  [[nodiscard]] std::filesystem::path find(const std::string& digest) const;

 private:
  void make_room(const std::set<std::string>& needed) const;

  std::filesystem::path folder_;
  std::uint64_t most_bytes_;
};

}  // namespace sandboxctl::eval
