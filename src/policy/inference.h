#pragma once

#include <filesystem>
#include <mutex>

#include "base/fd.h"
#include "policy/permit.h"

namespace sandboxctl::policy {

/// Serves inference.local to clients in the style of OpenAI and of Anthropic.
class InferenceRoute {
 public:
  /// The file `request_count` counts the requests across restarts. With an empty path, nothing is counted.
  InferenceRoute(const Inference& inference, std::filesystem::path request_count)
      : inference_(inference), request_count_(std::move(request_count)) {}

  Permit route(Request request);

 private:
  void charge();

  const Inference& inference_;
  std::filesystem::path request_count_;
  std::mutex mutex_;
};

/// Gives the JSON object `body` with `model` in place of any model that it names. All other members stay byte
/// for byte. Throws UsageError.
std::string with_model(std::string_view body, const std::string& model);

/// A stream of completions tells its usage only on request. If `body` asks for a stream without that, this
/// adds the request and gives true.
bool ask_for_usage(std::string& body);

}  // namespace sandboxctl::policy
