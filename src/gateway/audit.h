#pragma once

#include <atomic>
#include <filesystem>
#include <string>

#include <sandboxctl/audit.h>

#include "base/fd.h"
#include "gateway/rules.h"

namespace sandboxctl::gateway {

/// Appends to a sandbox's audit log. Safe to use from several threads.
class AuditLog {
 public:
  /// No secret of `rules` is ever written.
  AuditLog(const std::filesystem::path& file, const Rules& rules);

  /// Sets the time. Throws if it cannot be written, so that nothing passes unrecorded.
  void add(AuditEntry entry);
  /// For what has happened whether or not it is written.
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

  /// Hands over each whole entry that has come since the last call. Throws for one of a newer format.
  void read_on(const AuditHandler& handler);
  /// Whether any process has it open as an AuditLog.
  [[nodiscard]] bool has_writer() const;

 private:
  UniqueFd file_;
  std::string partial_;
};

}  // namespace sandboxctl::gateway
