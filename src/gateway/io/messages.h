#pragma once

#include <memory>
#include <optional>
#include <span>

#include "gateway/io/socket.h"
#include "gateway/request.h"

// HTTP/1.1 on the wire. Each message is taken apart and written anew, so that two peers never have to agree
// on where one ends.
namespace sandboxctl::gateway {

struct Head {
  /// Of a request.
  std::string method{}, target{};
  /// Of a reply.
  int status = 0;
  std::string reason{};

  Headers headers{};
  /// Missing if the body is chunked, or ends with the connection.
  std::optional<std::uint64_t> length{};
  bool keeps_alive = false;
  /// False for HTTP/1.0.
  bool knows_chunks = true;
};

/// Reads one message after another, and hides Beast. What is malformed or ambiguous throws UsageError in a
/// request, and TransportError in a reply.
class MessageReader {
 public:
  /// As Socket::read.
  using Input = std::function<std::size_t(std::span<char>)>;

  explicit MessageReader(Input input);
  MessageReader(const MessageReader&) = delete;
  MessageReader& operator=(const MessageReader&) = delete;
  ~MessageReader();

  /// These give nothing if the peer closes first.
  std::optional<Head> read_request();
  std::optional<Head> read_reply(bool has_no_body);
  /// As a BodySource.
  std::string_view read_body();

  [[nodiscard]] bool is_at_end_of_message() const;
  [[nodiscard]] bool has_read_ahead() const { return !unread_.empty(); }

  class Parser;

 private:
  std::optional<Head> read_head();
  bool read_more();

  Input input_;
  std::unique_ptr<char[]> buffer_;  // NOLINT(*-avoid-c-arrays): a vector would touch every page
  std::string_view unread_;
  std::unique_ptr<Parser> parser_;
};

/// Removes those that concern only the connection that they came by.
void drop_hop_headers(Headers& headers);
std::string format_head(const std::string& first_line, const Headers& headers);
/// Writes nothing for an empty piece, which would end the body.
void write_piece(Socket& socket, std::string_view piece, bool is_chunked);
inline constexpr std::string_view last_chunk = "0\r\n\r\n";

/// Throws limit_exceeded past `most` bytes.
std::string read_whole(const BodySource& source, std::size_t most);

}  // namespace sandboxctl::gateway
