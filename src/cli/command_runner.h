#pragma once

#include <optional>
#include <string>
#include <vector>

#include "interrupts.h"
#include "verb.h"

namespace sandboxctl::cli {

/// The verbs run, shell and exec share these flags.
struct CommandFlags {
  /// On the command line, a command has no time limit by default.
  CommandOptions options{.timeout = std::nullopt};
  std::optional<std::string> line{};
  bool caps_output = false;
  bool passes_stdin = false;
  bool wants_terminal = false;
  /// A command on the user's terminal goes on when that is closed.
  bool outlasts_client = false;
  /// If this is set, no command is started, and the terminal of this process is attached.
  std::optional<std::uint64_t> process{};
  std::string service{};
};

void add_command_flags(std::vector<Flag>& flags, CommandFlags& target);
Flag line_flag(CommandFlags& target);

/// Runs one command with this program's own streams, terminal and signals.
class CommandRunner {
 public:
  /// The command is Context::program if that is set, and otherwise CommandFlags::line.
  CommandRunner(const Context& context, CommandFlags flags);

  [[nodiscard]] std::stop_token stop_token() const { return interrupts_.token(); }
  /// Gives the exit status.
  int run_in(Sandbox& sandbox);

 private:
  Result execute(Sandbox& sandbox);
  void show(const Result& result) const;

  const Context& context_;
  CommandFlags flags_;
  Interrupts interrupts_;
};

}  // namespace sandboxctl::cli
