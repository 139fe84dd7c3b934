#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/eval.h>

#include "wire/json.h"

namespace sandboxctl::eval {

/// A caller asks a bridge for an evaluation with this request. docs/bridge.openapi.yaml describes the
/// members.
struct EvalRequest {
  std::string request_id{};
  /// Each entry is `NAME` or `NAME@DIGEST`. An empty list selects all tasks.
  std::vector<std::string> tasks{};
  /// Both are digests of uploads.
  std::string candidate{}, uploaded_tasks{};
  std::size_t attempts = 1, retries = 0;
  double timeout_multiplier = 1;
  std::vector<std::string> agents{}, models{};
  std::optional<std::uint64_t> max_tokens{};
  std::optional<double> max_cost{};

  /// EvalOptions::candidate is the digest here.
  [[nodiscard]] EvalOptions to_options() const;
  [[nodiscard]] std::size_t count_trials() const;
};

std::string encode(const EvalRequest& request);
/// Throws UsageError, which names the member.
EvalRequest decode_request(std::string_view body);

/// Parses the body of any request, which must be a JSON object with no null member. Throws UsageError.
wire::Json parse_body(std::string_view body);

}  // namespace sandboxctl::eval
