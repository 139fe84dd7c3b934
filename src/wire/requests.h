#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/command.h>

// This file encodes the client's requests. docs/openapi.yaml describes the JSON.
namespace sandboxctl::wire {

enum class CommandKind { shell, exec };

/// Says how a command was requested, which decides the fields that it may have.
enum class Delivery {
  collected,   ///< The reply to one HTTP request holds the output.
  streamed,    ///< The command runs on a channel.
  background,  ///< The command runs as a background process.
};

struct CommandRequest {
  CommandKind kind = CommandKind::shell;
  // These two are for a `shell` command.
  std::string line{};
  std::string session = "default";
  // These four are for an `exec` command.
  std::vector<std::string> argv{};
  std::string user{};
  std::string cwd{};
  Environment env{};

  std::optional<std::chrono::milliseconds> timeout{};
  bool sensitive = false;
  /// If this is false, the command's stdin is /dev/null.
  bool has_input = false;
  // These two are for `collected` delivery.
  std::string input{};
  std::size_t max_output = default_max_output;
  // These two are for `streamed` and `background` delivery.
  std::optional<TerminalSize> terminal{};
  std::string terminal_type = "xterm";
  // This is for `background` delivery.
  bool log_output = false;
  /// The command collects the agent's work, so it may run after a time limit has passed.
  bool after_limit = false;
  /// A `streamed` command on a terminal becomes a background process, which the channel is attached to.
  bool detachable = false;
  /// Only the server sets this, for a client of E2B. The program is then confined as the agent is, whoever
  /// runs it, and leads no process group, since such clients call `setsid`.
  bool is_from_envd = false;
};

struct AttachRequest {
  std::uint64_t id = 0;
  TerminalSize size{};
};

/// Throws UsageError for a value that cannot be passed to a program or carried in JSON.
void validate(const CommandRequest& request);
void validate_text(std::string_view text, std::string_view what);
void validate_environment(const Environment& env);
/// Checks the name of a sandbox or a session.
void validate_name(std::string_view name, std::string_view what);

std::string encode(const CommandRequest& request, Delivery delivery);
CommandRequest decode_command(std::string_view body, CommandKind kind, Delivery delivery);
/// Decodes the body of Microbots' `POST /`.
CommandRequest decode_microbots_command(std::string_view body);

/// Gives the start of the command, or "[sensitive]".
std::string excerpt(const CommandRequest& request, std::size_t shown);
/// Gives a short excerpt on one line.
std::string describe(const CommandRequest& request);

std::string encode(TerminalSize size);
TerminalSize decode_terminal_size(std::string_view body);

std::string encode(const AttachRequest& request);
AttachRequest decode_attach(std::string_view body);

/// With no time, the ttl starts anew.
std::string encode_time_left(std::optional<std::chrono::milliseconds> left);
std::optional<std::chrono::milliseconds> decode_time_left(std::string_view body);

std::string encode_signal(int number);
int decode_signal(std::string_view body);

}  // namespace sandboxctl::wire
