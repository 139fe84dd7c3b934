#include "policy/usage.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "policy/limits.h"
#include "wire/json.h"

namespace sandboxctl::policy {
namespace {

std::uint64_t sum_of(const wire::Json& usage, std::string_view keys) {
  std::uint64_t sum = 0;
  for (const auto key : split(keys, ' ')) {
    if (const auto count = usage.find(key); count != usage.end() && count->is_number_unsigned())
      sum += std::min<std::uint64_t>(count->get<std::uint64_t>(), UINT32_MAX);
  }
  return sum;
}

}  // namespace

void UsageCounter::feed(std::string_view piece) {
  while (true) {
    const auto end = is_event_stream_ ? piece.find('\n') : std::string_view::npos;
    const auto part = piece.substr(0, end);
    is_too_large_ = is_too_large_ || document_.size() + part.size() > limits::counted_reply;
    if (!is_too_large_) document_ += part;
    if (end == std::string_view::npos) return;
    read_document();
    piece.remove_prefix(end + 1);
  }
}

Usage UsageCounter::finish() {
  read_document();
  return usage_;
}

// Each count in a stream is the total so far.
void UsageCounter::read_document() try {
  const auto text = std::exchange(document_, {});
  if (std::exchange(is_too_large_, false) || !contains(text, R"("usage")")) return;
  const auto json = wire::parse_json(std::string_view{text}.substr(text.starts_with("data:") ? 5 : 0),
                                     ErrorCode::protocol_error);
  const auto& reply = json.contains("message")    ? json["message"]
                      : json.contains("response") ? json["response"]
                                                  : json;
  if (const auto model = reply.find("model"); model != reply.end() && model->is_string())
    usage_.model = model->get<std::string>().substr(0, 200);
  const auto usage = reply.find("usage");
  if (usage == reply.end()) return;
  usage_.input_tokens =
      std::max(usage_.input_tokens,
               sum_of(*usage, usage->contains("prompt_tokens")
                                  ? "prompt_tokens"
                                  : "input_tokens cache_creation_input_tokens cache_read_input_tokens"));
  usage_.output_tokens =
      std::max(usage_.output_tokens,
               sum_of(*usage, usage->contains("completion_tokens") ? "completion_tokens" : "output_tokens"));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the client judges the reply
}

}  // namespace sandboxctl::policy
