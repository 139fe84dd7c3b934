#pragma once

#include <memory>
#include <optional>
#include <span>

#include "net/headers.h"
#include "net/http_client.h"
#include "net/limits.h"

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

/// Parses one message, and hides Beast. A malformed or ambiguous request throws UsageError, and such a reply
/// throws TransportError.
class MessageParser {
 public:
  static std::unique_ptr<MessageParser> for_request();
  static std::unique_ptr<MessageParser> for_reply(bool has_no_body);
  MessageParser() = default;
  MessageParser(const MessageParser&) = delete;
  MessageParser& operator=(const MessageParser&) = delete;
  virtual ~MessageParser() = default;

  /// Takes the head or one piece of the body from the front of `bytes`, and gives their count. Gives 0 if it
  /// needs more.
  virtual std::size_t feed(std::string_view bytes) = 0;
  virtual void end_of_input() = 0;
  [[nodiscard]] virtual bool has_head() const = 0;
  [[nodiscard]] virtual bool has_ended() const = 0;

  Head head;
  /// This is the piece of the body that feed() has taken last.
  std::string_view piece;
};

/// Reads one request after another from an input that blocks.
class MessageReader {
 public:
  /// Reads into the buffer, and gives the number of bytes, or 0 at EOF.
  using Input = std::function<std::size_t(std::span<char>)>;

  explicit MessageReader(Input input);
  MessageReader(const MessageReader&) = delete;
  MessageReader& operator=(const MessageReader&) = delete;
  ~MessageReader();

  /// Gives nothing if the peer closes first.
  std::optional<Head> read_request();
  /// Gives the next piece of the body, which is valid until the next call. An empty piece marks the end.
  std::string_view read_body();

  [[nodiscard]] bool is_at_end_of_message() const;
  [[nodiscard]] bool has_read_ahead() const { return !unread_.empty(); }

 private:
  bool read_more();

  Input input_;
  std::unique_ptr<char[]> buffer_;  // NOLINT(*-avoid-c-arrays): a vector would touch every page
  std::string_view unread_;
  std::unique_ptr<MessageParser> parser_;
};

/// Removes the hop-by-hop headers.
void drop_hop_headers(Headers& headers);
/// Gives the first line of a reply, with the usual reason phrase.
std::string status_line(int status);
std::string format_head(const std::string& first_line, const Headers& headers);
/// Gives the line that comes before a chunk of this size.
std::string chunk_header(std::size_t size);
inline constexpr std::string_view last_chunk = "0\r\n\r\n";

/// Throws limit_exceeded past `maximum` bytes.
std::string read_whole(const BodySource& source, std::size_t maximum);

}  // namespace sandboxctl::net
