#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sandboxctl::policy {

struct Usage {
  std::string model{};
  std::uint64_t input_tokens = 0, output_tokens = 0;
};

/// Finds the model and its counts of tokens in a reply of OpenAI's or Anthropic's style, streamed or not.
class UsageCounter {
 public:
  explicit UsageCounter(bool is_event_stream) : is_event_stream_(is_event_stream) {}

  void feed(std::string_view piece);
  /// A reply that is cut short gives what it has told so far.
  Usage finish();

 private:
  void read_document();

  bool is_event_stream_;
  bool is_too_large_ = false;
  /// This is the current line of a stream, or else the reply.
  std::string document_;
  Usage usage_;
};

}  // namespace sandboxctl::policy
