#pragma once

#include <string>
#include <string_view>

// A stream of the Connect protocol, which E2B's SDKs speak, is a series of envelopes. Each is a flag byte, a
// big-endian 32-bit length and a JSON message.
namespace sandboxctl::wire::connect {

inline constexpr auto stream_type = "application/connect+json";
inline constexpr std::size_t header_size = 5;

/// The last envelope of a stream holds any error.
enum class Flag : char { message = 0, last = 2 };

inline std::string envelope(Flag flag, std::string_view json) {
  std::string bytes{static_cast<char>(flag)};
  for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(json.size() >> shift);
  return bytes.append(json);
}

/// `header` has at least `header_size` bytes.
inline std::size_t message_size(std::string_view header) {
  std::size_t size = 0;
  for (const char byte : header.substr(1, 4)) size = (size << 8U) | static_cast<unsigned char>(byte);
  return size;
}

}  // namespace sandboxctl::wire::connect
