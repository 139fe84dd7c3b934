#pragma once

#include <string>
#include <string_view>

#include "tools.h"

// These functions implement MCP's JSON-RPC, with no I/O. Ids are kept as JSON text, and the lines that they
// give have no newline.
namespace sandboxctl::mcp {

inline constexpr std::size_t longest_message = 16 * MiB;

/// Says what a line from the client asks for. At most one of `reply`, `call` and `cancels` is set.
struct Incoming {
  std::string id{};
  std::string reply{};
  std::optional<ToolCall> call{};
  /// The client asks to cancel the call that has `id`.
  bool cancels = false;
};

Incoming read_message(std::string_view line, const std::string& instructions);
std::string tool_reply_line(const std::string& id, const ToolReply& reply);
std::string too_long_line();

}  // namespace sandboxctl::mcp
