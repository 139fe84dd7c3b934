#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <sandboxctl/result.h>
#include <sandboxctl/units.h>

namespace sandboxctl {

using Environment = std::map<std::string, std::string>;

struct TerminalSize {
  std::uint16_t rows = 24, columns = 80;
};

/// The window that a command's pseudo-terminal follows. It serves one command at a time.
class Terminal {
 public:
  /// `type` becomes the command's TERM.
  explicit Terminal(TerminalSize size = {}, std::string type = "xterm");

  /// May be called from any thread while the command runs. Copies share one window.
  void resize(TerminalSize size) const;
  [[nodiscard]] TerminalSize size() const;
  [[nodiscard]] const std::string& type() const;
  /// An eventfd that becomes readable at each resize.
  [[nodiscard]] int resized_fd() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

inline constexpr std::chrono::milliseconds default_timeout = std::chrono::seconds{300};
inline constexpr std::uint64_t default_max_output = 16 * MiB;

/// Options of Sandbox::shell and Sandbox::exec.
struct CommandOptions {
  /// Counted from the call, so it includes waiting behind the session's other commands.
  /// std::nullopt is no limit.
  std::optional<std::chrono::milliseconds> timeout = default_timeout;

  /// For shell only. Sessions run side by side, and are made on first use.
  std::string session = "default";

  /// For exec only: a name, a uid or `user:group`. Empty is the agent.
  std::string user{};
  /// For exec only. A relative path counts from the sandbox's working folder.
  std::string cwd{};
  /// For exec only. Added to the sandbox's environment.
  Environment env{};

  /// The command's stdin: these bytes, then all that can be read from `input_fd`, then end of file.
  std::string input{};
  int input_fd = -1;

  /// Takes output as it comes, on the calling thread, in place of Result::out and Result::err.
  /// The command waits while this is slow, and is cancelled if this throws.
  std::function<void(Stream, std::string_view)> on_output{};
  /// The most that is collected of each stream.
  std::uint64_t max_output = default_max_output;

  /// Runs the command on a pseudo-terminal, whose output is all Stream::out. A shell line then runs in a
  /// copy of the session, which keeps nothing; an empty line gives an interactive prompt.
  std::optional<Terminal> terminal{};

  /// Keeps the command's text out of the logs.
  bool sensitive = false;
  /// Stops the command and all that it started. The outcome is then `cancelled`.
  std::stop_token stop{};

  /// With a terminal, the command is a background process that outlasts this call. `stop`, the end of
  /// `input_fd`, or Ctrl-P Ctrl-Q from there only detach from it. Process::attach returns to it.
  bool detachable = false;
};

}  // namespace sandboxctl
