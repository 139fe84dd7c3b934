#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace sandboxctl::net {

/// Says how an engine frames the streams of an exec.
struct Framing {
  /// Appends what the program printed to `output`, and what must be sent back to the engine to `replies`.
  /// Gives false at the end of the stream.
  std::function<bool(std::string_view framed, std::string& output, std::string& replies)> unwrap{};
  std::function<std::string(std::string_view input)> wrap{};
  /// This is sent after half a minute of silence, unless it is empty.
  std::string keepalive{};
};

/// Gives a socket without framing. A thread copies between it and `connection` until either closes. `early`
/// holds the bytes already read from the connection.
UniqueFd unframe(UniqueFd connection, Framing framing, std::string early = {});

}  // namespace sandboxctl::net
