#pragma once

#include <memory>
#include <optional>
#include <span>

#include "net/headers.h"
#include "net/socket.h"

// These functions read and write HTTP/1.1. Each message is parsed and written anew, so that two peers never
// have to agree on where a message ends.
namespace sandboxctl::net {

struct Head {
  /// Only a request has these two.
  std::string method{}, target{};
  /// Only a reply has a status and a reason.
  int status = 0;
  std::string reason{};

  Headers headers{};
  /// The length is missing if the body is chunked, or ends with the connection.
  std::optional<std::uint64_t> length{};
  bool keeps_alive = false;
  /// This is false for HTTP/1.0.
  bool supports_chunked = true;
};

/// Reads one message after another, and hides Beast. A malformed or ambiguous request throws UsageError, and
/// such a reply throws TransportError.
class MessageReader {
 public:
  /// Reads into the buffer, and gives the number of bytes, or 0 at EOF.
  using Input = std::function<std::size_t(std::span<char>)>;

  explicit MessageReader(Input input);
  MessageReader(const MessageReader&) = delete;
  MessageReader& operator=(const MessageReader&) = delete;
  ~MessageReader();

  /// These give nothing if the peer closes first.
  std::optional<Head> read_request();
  std::optional<Head> read_reply(bool has_no_body);
  /// Gives the next piece of the body, which is valid until the next call. An empty piece marks the end.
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

/// Removes the hop-by-hop headers.
void drop_hop_headers(Headers& headers);
/// Gives the first line of a reply, with the usual reason phrase.
std::string status_line(int status);
std::string format_head(const std::string& first_line, const Headers& headers);
/// Writes nothing for an empty piece, which would end the body.
void write_piece(Socket& socket, std::string_view piece, bool is_chunked);
inline constexpr std::string_view last_chunk = "0\r\n\r\n";

/// Throws limit_exceeded past `maximum` bytes.
std::string read_whole(const BodySource& source, std::size_t maximum);

}  // namespace sandboxctl::net
