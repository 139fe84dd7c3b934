#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace sandboxctl::policy {

struct Usage {
  std::string model{};
  std::uint64_t input_tokens = 0, output_tokens = 0;
  /// These are the parts of the input that were read from the server's cache, and written to it.
  std::uint64_t cached_tokens = 0, cache_write_tokens = 0;
  /// The reply tells of a failure of the server's own, which a stream can do after its status.
  bool tells_of_outage = false;
};

/// Finds the model and its counts of tokens in a reply of OpenAI's or Anthropic's style, streamed or not.
class UsageCounter {
 public:
  using DocumentHandler = std::function<void(std::string_view json)>;

  /// The handler gets the data of each event, or else the whole reply.
  explicit UsageCounter(bool is_event_stream, DocumentHandler on_document = {})
      : is_event_stream_(is_event_stream), on_document_(std::move(on_document)) {}

  void feed(std::string_view piece);
  /// A reply that is cut short gives what it has told so far.
  Usage finish();

 private:
  void end_document();
  void count(std::string_view document);

  bool is_event_stream_;
  DocumentHandler on_document_;
  bool is_too_large_ = false;
  /// This is the current line of a stream, or else the reply.
  std::string document_;
  Usage usage_;
};

/// Takes the event that only tells the usage out of a stream of completions, for a client that has not asked
/// for it.
class UsageEventFilter {
 public:
  /// Gives the lines that the piece completes. An empty piece ends the stream.
  std::string feed(std::string_view piece);

 private:
  std::string line_;
};

}  // namespace sandboxctl::policy
