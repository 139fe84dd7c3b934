#pragma once

#include <string>
#include <vector>

#include <sandboxctl/sandbox.h>

// These are the tools that the model can call. No argument of a tool reaches the spec, the engine or a user
// other than the agent.
namespace sandboxctl::mcp {

struct ToolLimits {
  /// This limits the text in one reply, not counting our own notes.
  std::uint64_t max_output = 32 * KiB;
  /// This applies to a command that sets no timeout of its own.
  std::chrono::milliseconds timeout = std::chrono::minutes{2};
};

/// Holds the arguments of all the tools. Each tool uses only a few of them.
struct ToolCall {
  std::string tool{};
  std::string command{}, path{}, content{};
  std::vector<std::string> paths{};
  std::optional<std::chrono::milliseconds> timeout{};
  std::uint64_t first_line = 1, line_count = UINT64_MAX;
  /// `label` names a checkpoint, `sandbox` a fork to work in, and `name` a new fork.
  std::string label{}, sandbox{}, name{};
  bool workspace = false;
};

struct ToolReply {
  std::string text{};
  bool is_error = false;
};

class Branches;

/// Throws only `sandbox_dead`, for the given sandbox. Any other failure becomes a reply for the model to
/// read.
ToolReply call_tool(Branches& branches, const ToolCall& call, const ToolLimits& limits,
                    const std::stop_token& stop);

/// Gives the text that describes the sandbox to the model.
std::string instructions_for(const Spec& spec);

}  // namespace sandboxctl::mcp
