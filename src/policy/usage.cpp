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

std::uint64_t cached_tokens_in(const wire::Json& usage) {
  for (const auto* key : {"prompt_tokens_details", "input_tokens_details"}) {
    if (const auto details = usage.find(key); details != usage.end())
      return sum_of(*details, "cached_tokens");
  }
  return sum_of(usage, "cache_read_input_tokens");
}

bool is_outage_event(std::string_view document) try {
  const auto json = wire::parse_json(document, ErrorCode::protocol_error);
  const auto& reply = json.contains("response") ? json["response"] : json;
  const auto& error = reply.contains("error") ? reply["error"] : reply;
  return std::ranges::any_of(std::array{"type", "code"}, [&](const char* key) {
    return error.contains(key) && error[key].is_string() &&
           is_among(error[key].get<std::string>(),
                    "api_error overloaded_error rate_limit_error rate_limit_exceeded server_error "
                    "server_is_overloaded");
  });
} catch (const Error&) {
  return false;
}

bool tells_only_usage(std::string_view line) try {
  if (!line.starts_with("data:") || !contains(line, "prompt_tokens")) return false;
  auto event = wire::parse_json(line.substr(5), ErrorCode::protocol_error);
  return event.is_object() && event["choices"].empty();
} catch (const Error&) {
  return false;
}

}  // namespace

void UsageCounter::feed(std::string_view piece) {
  while (true) {
    const auto end = is_event_stream_ ? piece.find('\n') : std::string_view::npos;
    const auto part = piece.substr(0, end);
    is_too_large_ = is_too_large_ || document_.size() + part.size() > limits::counted_reply;
    if (!is_too_large_) document_ += part;
    if (end == std::string_view::npos) return;
    end_document();
    piece.remove_prefix(end + 1);
  }
}

Usage UsageCounter::finish() {
  end_document();
  return usage_;
}

void UsageCounter::end_document() {
  const auto text = std::exchange(document_, {});
  const bool is_event = text.starts_with("data:");
  const auto document = trim(std::string_view{text}.substr(is_event ? 5 : 0));
  if (std::exchange(is_too_large_, false) || !document.starts_with('{')) return;
  if (contains(document, R"("usage")")) count(document);
  if (contains(document, R"("error")") && is_outage_event(document)) usage_.tells_of_outage = true;
  if (on_document_) on_document_(document);
}

// Each count in a stream is the total so far.
void UsageCounter::count(std::string_view document) try {
  const auto json = wire::parse_json(document, ErrorCode::protocol_error);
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
  usage_.cached_tokens = std::max(usage_.cached_tokens, cached_tokens_in(*usage));
  usage_.cache_write_tokens =
      std::max(usage_.cache_write_tokens, sum_of(*usage, "cache_creation_input_tokens"));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the client judges the reply
}

std::string UsageEventFilter::feed(std::string_view piece) {
  std::string passed;
  std::size_t start = 0;
  line_ += piece;
  for (auto end = line_.find('\n'); end != std::string::npos; end = line_.find('\n', start)) {
    const auto line = std::string_view{line_}.substr(start, end + 1 - start);
    if (!tells_only_usage(line)) passed += line;
    start = end + 1;
  }
  line_.erase(0, start);
  if (piece.empty() || line_.size() > limits::counted_reply) passed += std::exchange(line_, {});
  return passed;
}

}  // namespace sandboxctl::policy
