#pragma once

#include <atomic>
#include <filesystem>
#include <string>

#include <sandboxctl/audit.h>

#include "base/fd.h"
#include "policy/rules.h"

namespace sandboxctl::policy {

/// Appends to a sandbox's audit log. It is safe to use from several threads.
class AuditLog {
 public:
  /// No secret of `rules` is ever written.
  AuditLog(const std::filesystem::path& file, const Rules& rules);

  /// Sets the entry's time and appends it. Throws if it cannot be written, so that no request passes
  /// unrecorded.
  void add(AuditEntry entry);
  /// Ignores a failure to write. Use it for an event that has already happened.
  void try_to_add(AuditEntry entry) noexcept;

 private:
  const Rules& rules_;
  UniqueFd file_;
  std::atomic<std::uint64_t> size_;
};

/// Reads a log that may still grow.
class AuditReader {
 public:
  explicit AuditReader(const std::filesystem::path& file);

  /// Passes on each complete entry added since the last call. Throws for an entry of a newer format.
  void read_on(const AuditHandler& handler);
  /// Says whether any process has the file open as an AuditLog.
  [[nodiscard]] bool has_writer() const;

 private:
  UniqueFd file_;
  std::string partial_;
};

}  // namespace sandboxctl::policy
