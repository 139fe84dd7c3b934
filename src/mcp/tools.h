#pragma once

#include <string>
#include <vector>

#include <sandboxctl/sandbox.h>

// What the model can do. No argument of a tool reaches the spec, the engine or a user other than the agent.
namespace sandboxctl::mcp {

struct ToolLimits {
  /// Of the text in one reply, not counting our own notes.
  std::uint64_t max_output = 32 * KiB;
  /// For a command that names none.
  std::chrono::milliseconds timeout = std::chrono::minutes{2};
};

/// The arguments of all the tools. Each tool has its own few.
struct ToolCall {
  std::string tool{};
  std::string command{}, path{}, content{};
  std::vector<std::string> paths{};
  std::optional<std::chrono::milliseconds> timeout{};
  std::uint64_t first_line = 1, line_count = UINT64_MAX;
};

struct ToolReply {
  std::string text{};
  bool is_error = false;
};

/// Throws only `sandbox_dead`: any other failure is the model's to read.
ToolReply call_tool(Sandbox& sandbox, const ToolCall& call, const ToolLimits& limits,
                    const std::stop_token& stop);

/// Tells the model where it is.
std::string instructions_for(const Spec& spec);

}  // namespace sandboxctl::mcp
