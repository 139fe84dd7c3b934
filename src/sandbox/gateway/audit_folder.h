#pragma once

#include "sandbox/state_folder.h"

namespace sandboxctl::sandbox {

/// The audit logs of all the sandboxes that have had one name. They outlast them, and nothing removes them.
class AuditFolder {
 public:
  AuditFolder(const StateFolder& state, const std::string& name);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Gives a file name that sorts by time, and has the instance as its stem's end.
  [[nodiscard]] std::string new_log(const std::string& instance) const;
  /// Throws not_found.
  [[nodiscard]] std::filesystem::path latest_log() const;

 private:
  std::filesystem::path path_;
};

}  // namespace sandboxctl::sandbox
