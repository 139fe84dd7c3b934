#include "gateway/websocket_scrubber.h"

#include <utility>

#include "net/http_client.h"

namespace sandboxctl::gateway {
namespace {

constexpr unsigned final_bit = 0x80, extension_bits = 0x70, control_bit = 0x08, opcode_bits = 0x0F,
                   mask_bit = 0x80;
constexpr unsigned has_two_length_bytes = 126, has_eight_length_bytes = 127;

void append_frame(std::string& output, unsigned first_byte, std::string_view payload) {
  const std::uint64_t size = payload.size();
  const auto short_size =
      size <= UINT16_MAX ? std::min<std::uint64_t>(size, has_two_length_bytes) : has_eight_length_bytes;
  output += {static_cast<char>(first_byte), static_cast<char>(short_size)};
  if (short_size >= has_two_length_bytes) {
    for (int shift = short_size == has_two_length_bytes ? 8 : 56; shift >= 0; shift -= 8)
      output += static_cast<char>(size >> shift);
  }
  output += payload;
}

std::size_t header_size(std::string_view start) {
  const auto short_size = start.size() < 2 ? 0U : static_cast<unsigned char>(start[1]);
  return short_size == has_two_length_bytes ? 4 : short_size == has_eight_length_bytes ? 10 : 2;
}

}  // namespace

bool WebSocketScrubber::take_header(std::string_view& bytes) {
  for (; header_.size() < header_size(header_); bytes.remove_prefix(1)) {
    if (bytes.empty()) return false;
    header_ += bytes.front();
  }
  const auto header = std::exchange(header_, {});
  first_byte_ = static_cast<unsigned char>(header[0]);
  const auto second_byte = static_cast<unsigned char>(header[1]);
  left_ = header.size() == 2 ? second_byte : 0;
  for (const unsigned char byte : header.substr(2)) left_ = (left_ << 8U) | byte;

  const bool is_control = (first_byte_ & control_bit) != 0, continues = (first_byte_ & opcode_bits) == 0;
  if ((first_byte_ & extension_bits) != 0 || (second_byte & mask_bit) != 0 ||
      (is_control ? left_ >= has_two_length_bytes : continues != is_in_message_))
    throw net::TransportError{"a WebSocket frame cannot be searched for secrets"};
  if (is_control) return true;
  if (!continues) next_opcode_ = first_byte_ & opcode_bits;
  is_in_message_ = (first_byte_ & final_bit) == 0;
  return true;
}

void WebSocketScrubber::take_payload(std::string_view payload, std::string& output) {
  if ((first_byte_ & control_bit) != 0) {
    control_payload_ += payload;
    if (left_ == 0) append_frame(output, first_byte_, scrubber_.scrub(std::exchange(control_payload_, {})));
    return;
  }
  const bool is_last = left_ == 0 && !is_in_message_;
  std::string scrubbed{scrubber_.feed(payload)};
  if (is_last) scrubbed += scrubber_.finish();
  scrubber_.release();
  if (is_last || !scrubbed.empty())
    append_frame(output, std::exchange(next_opcode_, 0) | (is_last ? final_bit : 0), scrubbed);
}

std::string WebSocketScrubber::feed(std::string_view bytes) {
  std::string output;
  while (!bytes.empty() && (is_in_frame_ || take_header(bytes))) {
    const auto payload = bytes.substr(0, std::min<std::uint64_t>(left_, bytes.size()));
    bytes.remove_prefix(payload.size());
    left_ -= payload.size();
    is_in_frame_ = left_ > 0;
    take_payload(payload, output);
  }
  return output;
}

}  // namespace sandboxctl::gateway
