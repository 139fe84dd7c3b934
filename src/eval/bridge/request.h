#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wire/json.h"

namespace sandboxctl::eval {

/// All that a caller can ask of a bridge's evaluation. docs/bridge.openapi.yaml describes the members.
struct EvalRequest {
  std::string request_id{};
  /// Each is `NAME` or `NAME@DIGEST`. Empty is all.
  std::vector<std::string> tasks{};
  /// Digests of uploads.
  std::string candidate{}, uploaded_tasks{};
  std::size_t attempts = 1, retries = 0;
  double timeout_multiplier = 1;
};

std::string encode(const EvalRequest& request);
/// Throws UsageError, which names the member.
EvalRequest decode_request(std::string_view body);

/// The body of any request: an object with no null in it. Throws UsageError.
wire::Json parse_body(std::string_view body);

}  // namespace sandboxctl::eval
