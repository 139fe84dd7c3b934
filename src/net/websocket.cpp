#include "net/websocket.h"

#include <optional>
#include <utility>

#include "base/random.h"
#include "base/text.h"

namespace sandboxctl::net::websocket {
namespace {

enum class Opcode : unsigned char { binary = 2, close = 8, ping = 9, pong = 10 };

constexpr unsigned last_part = 0x80, masked = 0x80, two_bytes_follow = 126, eight_bytes_follow = 127;
constexpr std::size_t largest_message = 4 * MiB;

std::string frame(Opcode opcode, std::string_view payload) {
  const std::uint64_t size = payload.size();
  const auto short_size =
      size <= UINT16_MAX ? std::min<std::uint64_t>(size, two_bytes_follow) : eight_bytes_follow;
  std::string bytes{static_cast<char>(last_part | static_cast<unsigned>(opcode)),
                    static_cast<char>(masked | short_size)};
  if (short_size >= two_bytes_follow) {
    for (int shift = short_size == two_bytes_follow ? 8 : 56; shift >= 0; shift -= 8)
      bytes += static_cast<char>(size >> shift);
  }
  const auto mask = random_hex(2);
  const auto start = bytes.append(mask).size();
  bytes += payload;
  for (std::size_t at = 0; at < size; ++at) bytes[start + at] = static_cast<char>(payload[at] ^ mask[at % 4]);
  return bytes;
}

struct Frame {
  Opcode opcode;
  bool is_last;
  std::string_view payload;
};

std::optional<Frame> take_frame(std::string_view& bytes) {
  if (bytes.size() < 2) return std::nullopt;
  const auto first = static_cast<unsigned char>(bytes[0]);
  std::uint64_t size = static_cast<unsigned char>(bytes[1]);
  if ((size & masked) != 0) throw TransportError{"the server masked a WebSocket frame"};
  std::size_t head = 2;
  if (size >= two_bytes_follow) {
    head += size == two_bytes_follow ? 2 : 8;
    if (bytes.size() < head) return std::nullopt;
    size = 0;
    for (const unsigned char byte : bytes.substr(2, head - 2)) size = (size << 8U) | byte;
  }
  if (size > largest_message) throw TransportError{"a WebSocket frame is too large"};
  if (bytes.size() < head + size) return std::nullopt;
  const Frame taken{static_cast<Opcode>(first & 0xFU), (first & last_part) != 0, bytes.substr(head, size)};
  bytes.remove_prefix(head + size);
  return taken;
}

}  // namespace

void ask_for(Request& request, const std::string& protocols) {
  request.upgrade = "websocket";
  request.headers.insert(request.headers.end(),
                         {"Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: " + to_base64(random_hex(8)),
                          "Sec-WebSocket-Protocol: " + protocols});
}

std::string binary(std::string_view message) { return frame(Opcode::binary, message); }

std::string ping() { return frame(Opcode::ping, ""); }

std::vector<std::string> Decoder::feed(std::string_view bytes, std::string& replies) {
  std::vector<std::string> messages;
  std::string_view rest = unread_.append(bytes);
  while (const auto next = is_closed_ ? std::nullopt : take_frame(rest)) {
    is_closed_ = next->opcode == Opcode::close;
    if (next->opcode == Opcode::ping) replies += frame(Opcode::pong, next->payload);
    if (next->opcode >= Opcode::close) continue;
    if (message_.append(next->payload).size() > largest_message)
      throw TransportError{"a WebSocket message is too large"};
    if (next->is_last) messages.push_back(std::exchange(message_, {}));
  }
  unread_.erase(0, is_closed_ ? unread_.size() : unread_.size() - rest.size());
  return messages;
}

}  // namespace sandboxctl::net::websocket
