#pragma once

#include "backend/local/images/other_engines.h"

namespace sandboxctl::backend::kubernetes {

/// A cluster builds nothing, so this builds on the host and pushes to the registry that the reference names.
class RegistryBuilder final : public Builder {
 public:
  explicit RegistryBuilder(local::OtherEngines others) : others_(std::move(others)) {}

  std::optional<std::string> find_base(const std::string& reference) override {
    return others_.find_base(reference);
  }
  std::string build(const BuildRequest& request) override;

  /// Reads an image's settings from the host's engine if that has it, or else from its registry.
  [[nodiscard]] Image with_settings(const Image& image, PullPolicy pull, const std::stop_token& stop) const;

 private:
  local::OtherEngines others_;
};

}  // namespace sandboxctl::backend::kubernetes
