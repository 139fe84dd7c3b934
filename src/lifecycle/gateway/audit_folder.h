#pragma once

#include "state/folders.h"

namespace sandboxctl::lifecycle {

/// This folder holds the audit logs of all sandboxes that have had one name. The logs outlast the sandboxes,
/// and nothing removes them.
class AuditFolder {
 public:
  AuditFolder(const state::StateFolder& state, const std::string& name);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Gives a file name that sorts by time, and whose stem ends with the instance.
  [[nodiscard]] std::string new_log(const std::string& instance) const;
  /// Throws not_found.
  [[nodiscard]] std::filesystem::path latest_log() const;

 private:
  std::filesystem::path path_;
};

}  // namespace sandboxctl::lifecycle
