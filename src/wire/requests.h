#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/command.h>

// What a client asks of the server. docs/openapi.yaml describes the JSON.
namespace sandboxctl::wire {

enum class CommandKind { shell, exec };

/// How a command was asked for, which decides the fields that it may have.
enum class Delivery {
  collected,   ///< One HTTP request, whose reply holds the output.
  streamed,    ///< On a channel.
  background,  ///< As a background process.
};

struct CommandRequest {
  CommandKind kind = CommandKind::shell;
  // shell
  std::string line{};
  std::string session = "default";
  // exec
  std::vector<std::string> argv{};
  std::string user{};
  std::string cwd{};
  Environment env{};

  std::optional<std::chrono::milliseconds> timeout{};
  bool sensitive = false;
  /// False gives the command /dev/null.
  bool has_input = false;
  // collected
  std::string input{};
  std::size_t max_output = default_max_output;
  // streamed and background
  std::optional<TerminalSize> terminal{};
  std::string terminal_type = "xterm";
  // background
  bool log_output = false;
  /// It collects the agent's work, so it runs after a time limit too.
  bool after_limit = false;
};

/// Throws UsageError for what no program could be given, or JSON could not carry.
void validate(const CommandRequest& request);
void validate_text(std::string_view text, std::string_view what);
void validate_environment(const Environment& env);
/// The rule for the names of sandboxes and of sessions.
void validate_name(std::string_view name, std::string_view what);

std::string encode(const CommandRequest& request, Delivery delivery);
CommandRequest decode_command(std::string_view body, CommandKind kind, Delivery delivery);
/// The body of Microbots' `POST /`.
CommandRequest decode_microbots_command(std::string_view body);

/// The start of the command, or "[sensitive]".
std::string excerpt(const CommandRequest& request, std::size_t shown);
/// A short excerpt on one line.
std::string describe(const CommandRequest& request);

std::string encode(TerminalSize size);
TerminalSize decode_terminal_size(std::string_view body);

std::string encode_signal(int number);
int decode_signal(std::string_view body);

}  // namespace sandboxctl::wire
