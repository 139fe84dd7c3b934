#pragma once

#include <filesystem>
#include <mutex>

#include "base/fd.h"
#include "gateway/passage.h"

namespace sandboxctl::gateway {

/// Serves inference.local to clients in the style of OpenAI and of Anthropic.
class InferenceRoute {
 public:
  /// `ledger` counts the requests across restarts. Empty counts nothing.
  InferenceRoute(const Inference& inference, std::filesystem::path ledger)
      : inference_(inference), ledger_(std::move(ledger)) {}

  Passage route(Request request);

 private:
  void charge();

  const Inference& inference_;
  std::filesystem::path ledger_;
  std::mutex mutex_;
};

/// A JSON object with `model` in place of any that it names, and all else byte for byte. Throws UsageError.
std::string with_model(std::string_view body, const std::string& model);

}  // namespace sandboxctl::gateway
