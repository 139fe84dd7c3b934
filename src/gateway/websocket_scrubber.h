#pragma once

#include "policy/scrubber.h"

namespace sandboxctl::gateway {

/// Scrubs the messages that a WebSocket server sends, whatever frames they come in. It writes frames of its
/// own, so it holds no message whole.
class WebSocketScrubber {
 public:
  explicit WebSocketScrubber(policy::Scrubber& scrubber) : scrubber_(scrubber) {}

  /// Gives the frames to pass on. Throws TransportError for a frame that is malformed or uses an extension.
  std::string feed(std::string_view bytes);

 private:
  /// Gives false if the header needs more bytes.
  bool take_header(std::string_view& bytes);
  void take_payload(std::string_view payload, std::string& output);

  policy::Scrubber& scrubber_;
  std::string header_, control_payload_;
  bool is_in_frame_ = false, is_in_message_ = false;
  /// These are the frame's first byte, and the opcode that the next frame which we write is to have.
  unsigned first_byte_ = 0, next_opcode_ = 0;
  std::uint64_t left_ = 0;
};

}  // namespace sandboxctl::gateway
