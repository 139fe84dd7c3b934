#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sandboxctl/units.h>

// A frame is a type byte, three zero bytes, a big-endian 32-bit length and a payload. That is also how
// Docker multiplexes an exec's output, so one decoder reads both.
namespace sandboxctl::wire {

/// These are the frames of a channel: a connection upgraded at /v1/channel, which runs one command at a time.
enum class FrameType : std::uint8_t {
  // The server sends these. `result` or `error` ends the command.
  out = 1,
  err = 2,
  result = 3,
  error = 4,
  input_taken = 5,  ///< Counts, in decimal, the stdin bytes that have left the input window.
  heartbeat = 6,
  // The client sends these. All but `shell`, `exec` and `attach` are ignored when no command runs.
  shell = 16,
  exec = 17,
  input = 18,
  input_end = 19,
  resize = 20,
  cancel = 21,
  attach = 22,
  detach = 23,
};

inline constexpr auto channel_protocol = "sandboxctl.v1";
/// At most this much stdin is in flight. The server can therefore always keep reading, and a cancel never
/// waits behind stdin.
inline constexpr std::size_t input_window = 512 * KiB;
inline constexpr std::chrono::seconds heartbeat_interval{5};

struct Frame {
  FrameType type;
  std::string_view payload;
};

std::string frame_header(FrameType type, std::size_t payload_size);
std::string encode_frame(FrameType type, std::string_view payload = {});

class FrameDecoder {
 public:
  /// Takes the next whole frame from the front of `input`, or keeps the rest of `input` and gives nothing.
  /// The payload is valid until the next call, and while `input` is. Throws if the stream is malformed.
  std::optional<Frame> next(std::string_view& input);

 private:
  std::string partial_;
  bool partial_was_given_ = false;
};

}  // namespace sandboxctl::wire
