#pragma once

#include <optional>
#include <string>

#include "base/atomic_file.h"
#include "wire/config.h"

namespace sandboxctl::server {

/// Stores a value that survives a restart of the container. A fork or a snapshot has the file too, but
/// ignores it because its token differs.
class InstanceNote {
 public:
  InstanceNote(const wire::Config& config, const std::string& name)
      : path_(std::string{wire::private_folder} + "/" + name), mark_(config.token_sha256.substr(0, 16)) {}

  [[nodiscard]] std::optional<std::string> read() const {
    const auto text = read_whole_file(path_).value_or("");
    return text.starts_with(mark_) ? std::optional{text.substr(mark_.size())} : std::nullopt;
  }
  void write(const std::string& text) const { replace_file(path_, mark_ + text); }

 private:
  std::string path_, mark_;
};

}  // namespace sandboxctl::server
