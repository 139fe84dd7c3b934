#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxctl {

/// A `detached` command still runs: see CommandOptions::detachable.
enum class Outcome { exited, signaled, timed_out, cancelled, detached };

std::string_view to_string(Outcome outcome);

enum class Stream { out, err };

/// The bytes that were dropped from the middle of a stream.
struct Gap {
  /// This many of the bytes that were kept come before them.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  /// Gives the line that stands for them in a text.
  [[nodiscard]] std::string marker() const { return "\n[" + std::to_string(size) + " bytes left out]\n"; }
};

/// What became of a command.
struct Result {
  Outcome outcome = Outcome::exited;
  /// The command's own status; 128+n after signal n; 124 when timed out; 130 when cancelled.
  int exit_code = 0;
  /// The exact bytes of stdout and stderr. Empty when they were streamed.
  std::string out{}, err{};
  /// A stream passed `max_output`, so it holds only its first and last halves of that size.
  bool truncated = false;
  /// The session's shell died. Its successor has the saved state but not the table of jobs.
  bool shell_restarted = false;
  /// The command failed, and the kernel killed a process for memory while it ran.
  bool out_of_memory = false;
  std::chrono::duration<double, std::milli> duration{};
  /// Each stream that is truncated has one.
  std::optional<Gap> out_gap{}, err_gap{};
  /// With `shell_restarted`: the latest state was too large to save or failed to load, so the new shell has
  /// an older folder and variables.
  bool state_lost = false;
  /// What background jobs of the session's earlier commands have written since its last result. Beyond 8 KiB
  /// it has a marked gap.
  std::string background_output{};

  [[nodiscard]] bool ok() const { return outcome == Outcome::exited && exit_code == 0; }
  /// Gives a stream for a person or a model to read, with its gap marked.
  [[nodiscard]] std::string text(Stream stream) const;
};

}  // namespace sandboxctl
