#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sandboxctl/command.h>
#include <sandboxctl/result.h>

namespace sandboxctl {

namespace client {
class Client;
}

/// Options of Sandbox::spawn. See CommandOptions for the fields that it shares.
struct ProcessOptions {
  std::optional<std::chrono::milliseconds> timeout{};
  std::string user{};
  std::string cwd{};
  Environment env{};
  /// Gives the process a pseudo-terminal of this size.
  std::optional<TerminalSize> terminal{};
  bool sensitive = false;
};

struct ProcessInfo {
  std::uint64_t id = 0;
  /// The start of its command line, for display.
  std::string command{};
  /// Set once it has ended. The output is not in it: use Process::read.
  std::optional<Result> result{};
  bool has_terminal = false;
  /// A client is attached to its terminal.
  bool is_attached = false;
};

struct ProcessOutput {
  std::string data{};
  /// Where `data` starts in the stream. Beyond the offset asked for if older bytes were dropped.
  std::uint64_t offset = 0;
  /// The process has ended, and nothing follows `data`.
  bool finished = false;

  [[nodiscard]] std::uint64_t next_offset() const { return offset + data.size(); }
};

/// A handle to a background process. The process outlives its handles.
class Process {
 public:
  /// Get one from Sandbox::spawn or Sandbox::process.
  Process(std::shared_ptr<client::Client> client, std::uint64_t id);

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] ProcessInfo info() const;

  /// Gives the output from `offset`, waiting up to `wait` for some. The last 1 MiB of each stream is kept.
  [[nodiscard]] ProcessOutput read(std::uint64_t offset = 0, std::chrono::milliseconds wait = {},
                                   Stream stream = Stream::out, const std::stop_token& stop = {}) const;
  /// Returns once all of `data` is in the process's stdin.
  void write(std::string_view data) const;
  void close_input() const;
  void resize(TerminalSize size) const;
  /// Signals the process's group or, if it has a terminal, the terminal's foreground group.
  void signal(int number) const;
  /// Gives std::nullopt if it still runs after `limit`.
  [[nodiscard]] std::optional<Result> wait(std::chrono::milliseconds limit = default_timeout,
                                           const std::stop_token& stop = {}) const;
  /// Draws its terminal again, and goes on as a CommandOptions::detachable command does. Any other client is
  /// detached. Of `options`, it takes the input, the output, the terminal's size and `stop`.
  [[nodiscard]] Result attach(const CommandOptions& options) const;
  /// Stops it and all that it started, if it still runs, and forgets it.
  void remove() const;

 private:
  std::shared_ptr<client::Client> client_;
  std::uint64_t id_;
};

}  // namespace sandboxctl
