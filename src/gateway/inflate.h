#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace sandboxctl::gateway {

/// Decompresses gzip or deflate, a piece at a time. Throws net::TransportError for damaged input.
class Inflater {
 public:
  Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  /// `piece` must stay until next() has given nothing. An empty piece marks the end, and throws if that comes
  /// too early.
  void feed(std::string_view piece);
  /// Gives nothing when it needs more input.
  std::string_view next();

 private:
  std::unique_ptr<z_stream_s> stream_;
  std::string buffer_;
  bool is_within_member_ = false, has_more_output_ = false;
};

}  // namespace sandboxctl::gateway
