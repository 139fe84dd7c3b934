#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace sandboxctl::engine {

/// How an engine wraps the streams of an exec.
struct Framing {
  /// Adds what the program printed to `output`, and what the engine is owed to `replies`. Gives false at the
  /// end.
  std::function<bool(std::string_view framed, std::string& output, std::string& replies)> unwrap{};
  std::function<std::string(std::string_view input)> wrap{};
  /// Is sent after half a minute of silence, unless it is empty.
  std::string keepalive{};
};

/// Gives a plain socket, between which and `connection` a thread copies until either ends. `early` has been
/// read from the connection already.
UniqueFd unframe(UniqueFd connection, Framing framing, std::string early = {});

}  // namespace sandboxctl::engine
