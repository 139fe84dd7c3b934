#pragma once

#include <atomic>
#include <optional>
#include <stop_token>
#include <thread>

#include <sandboxctl/command.h>

namespace sandboxctl::cli {

/// While this object lives, a signal that would end the program requests a stop on `token()` instead, so that
/// commands are cancelled and sandboxes removed. Create it before any other thread.
class Interrupts {
 public:
  /// `window`, if given, is kept at the size of the user's terminal.
  explicit Interrupts(std::optional<Terminal> window = {});
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }
  /// Gives true once a signal has come.
  [[nodiscard]] bool wait_for(std::chrono::seconds limit) const;
  /// Gives 128 plus the signal's number, once a signal has come.
  [[nodiscard]] std::optional<int> exit_status() const;

 private:
  void listen();

  std::optional<Terminal> window_;
  std::stop_source source_;
  std::atomic<int> signal_ = 0;
  std::atomic<bool> is_ending_ = false;
  std::thread listener_;
};

}  // namespace sandboxctl::cli
