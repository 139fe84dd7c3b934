#pragma once

#include <memory>
#include <string_view>

#include "net/http_client.h"

namespace sandboxctl::net {

/// Parses one reply as it arrives, and hides Beast. Its calls throw TransportError, or what the sink threw.
class ReplyReader {
 public:
  /// The body of a successful reply goes to `sink`, unless that is empty. Both must outlive this.
  ReplyReader(Response& response, const Sink& sink);
  ReplyReader(const ReplyReader&) = delete;
  ReplyReader& operator=(const ReplyReader&) = delete;
  ~ReplyReader();

  void feed(std::string_view bytes);
  /// Call this when the peer has closed the connection, which is how a body of no stated length ends.
  void finish();

  [[nodiscard]] bool has_begun() const;
  [[nodiscard]] bool is_done() const;
  /// Gives the bytes that came after the reply's end.
  [[nodiscard]] const std::string& surplus() const { return unparsed_; }
  /// Says whether another request can follow.
  [[nodiscard]] bool leaves_connection_usable() const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
  /// This holds an incomplete message head or chunk header.
  std::string unparsed_;
};

}  // namespace sandboxctl::net
