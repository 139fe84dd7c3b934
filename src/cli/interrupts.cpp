#include "interrupts.h"

#include <condition_variable>
#include <csignal>

#include "user_terminal.h"

namespace sandboxctl::cli {
namespace {

// An impatient second Ctrl-C must not cut the clean-up short, but a stuck program must be able to end.
constexpr std::chrono::seconds clean_up_time{5};

sigset_t taken_signals() {
  sigset_t taken;
  ::sigemptyset(&taken);
  for (const int number : {SIGINT, SIGTERM, SIGQUIT, SIGWINCH}) ::sigaddset(&taken, number);
  // nohup must still work.
  struct sigaction hang_up{};
  ::sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) ::sigaddset(&taken, SIGHUP);
  return taken;
}

}  // namespace

Interrupts::Interrupts(std::optional<Terminal> window) : window_(std::move(window)) {
  const auto taken = taken_signals();
  ::pthread_sigmask(SIG_BLOCK, &taken, nullptr);
  listener_ = std::thread{[this] { listen(); }};
}

Interrupts::~Interrupts() {
  is_ending_ = true;
  ::pthread_kill(listener_.native_handle(), SIGWINCH);
  listener_.join();
}

std::optional<int> Interrupts::exit_status() const {
  return signal_ != 0 ? std::optional{128 + signal_} : std::nullopt;
}

bool Interrupts::wait_for(std::chrono::seconds limit) const {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  return std::condition_variable_any{}.wait_for(lock, token(), limit,
                                                [&] { return source_.stop_requested(); });
}

void Interrupts::listen() {
  const auto taken = taken_signals();
  std::chrono::steady_clock::time_point first;
  for (int number = 0; ::sigwait(&taken, &number) == 0 && !is_ending_;) {
    const auto now = std::chrono::steady_clock::now();
    if (number == SIGWINCH) {
      if (window_) window_->resize(window_size());
    } else if (signal_ == 0) {
      signal_ = number;
      first = now;
      source_.request_stop();
    } else if (now - first > clean_up_time) {
      RawMode::restore();
      std::_Exit(128 + number);
    }
  }
}

}  // namespace sandboxctl::cli
