#pragma once

#include <chrono>
#include <memory>
#include <string>

#include <sandboxctl/command.h>

#include "base/fd.h"
#include "wire/frames.h"

namespace sandboxctl::client {

/// A channel is an upgraded connection to the server, which runs one command at a time.
class Channel {
 public:
  /// `io_timeout` is the longest that the server may be silent.
  Channel(UniqueFd socket, std::chrono::milliseconds io_timeout);

  /// Gives false once the server has closed the connection.
  [[nodiscard]] bool is_usable() const;

  /// Sends `request_frame`, then serves the streams and the stop token of `options` until the command ends.
  /// Throws the server's error, or net::TransportError. After any throw, the channel must be dropped.
  Result run(std::string request_frame, const CommandOptions& options);

 private:
  class Run;

  UniqueFd socket_;
  UniqueFd stopped_ = make_eventfd();
  std::chrono::milliseconds io_timeout_;
  wire::FrameDecoder decoder_;
  static constexpr std::size_t buffer_size = 256 * KiB;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): left unfilled, so that a short command touches little of it
  std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(buffer_size);
};

}  // namespace sandboxctl::client
