#include "lifetime/time_limits.h"

#include <csignal>
#include <utility>

#include "base/rollback.h"
#include "base/text.h"
#include "loop/log.h"
#include "system/run_states.h"

namespace sandboxctl::server {
namespace {

using std::chrono::milliseconds;

// Time for a last reply to leave; and, after a restart, for whoever came for the work to read it.
constexpr milliseconds linger_at_expiry{300}, linger_after_restart{60'000};

milliseconds wall_time() {
  return std::chrono::floor<milliseconds>(std::chrono::system_clock::now().time_since_epoch());
}

}  // namespace

TimeLimits::TimeLimits(EventLoop& loop, const wire::Config& config)
    : limits_(config.lifetime),
      note_(config, "time-limits"),
      ttl_(loop, [this] { expire("its ttl has passed"); }),
      idle_(loop, [this] { expire("it was idle for its idle timeout"); }),
      end_(loop, [&loop] { loop.stop(); }),
      linger_(linger_at_expiry) {
  const auto noted = note_.read();
  if (!noted) return;
  has_begun_ = true;
  linger_ = linger_after_restart;
  const auto began = parse_integer<std::int64_t>(*noted);
  if (!began) expiry_ = *noted;
  if (began) set_ttl_left(milliseconds{*began} + limits_.ttl - wall_time());
  rest();
}

void TimeLimits::begin() {
  if (has_begun_ || (limits_.ttl.count() == 0 && limits_.idle_timeout.count() == 0)) return;
  renew(std::nullopt);
}

void TimeLimits::set_ttl_left(milliseconds left) {
  ttl_ends_ = paused_since_.value_or(Clock::now()) + left;
  if (limits_.ttl.count() > 0 && !paused_since_) ttl_.start(left);
}

void TimeLimits::renew(std::optional<milliseconds> left) {
  if (limits_.ttl.count() == 0 && limits_.idle_timeout.count() == 0) return;
  has_begun_ = true;
  expiry_.clear();
  end_.stop();
  linger_ = linger_at_expiry;
  set_ttl_left(left.value_or(limits_.ttl));
  rest();
  write_note(std::to_string((wall_time() + left.value_or(limits_.ttl) - limits_.ttl).count()));
}

std::optional<milliseconds> TimeLimits::ttl_left() const {
  if (limits_.ttl.count() == 0) return std::nullopt;
  if (!has_begun_) return limits_.ttl;
  const auto left = std::chrono::floor<milliseconds>(ttl_ends_ - paused_since_.value_or(Clock::now()));
  return has_expired() ? milliseconds{} : std::max(left, milliseconds{});
}

void TimeLimits::pause() {
  if (!paused_since_) paused_since_ = Clock::now();
  ttl_.stop();
  idle_.stop();
}

void TimeLimits::resume() {
  const auto left = ttl_left();
  if (std::exchange(paused_since_, std::nullopt) && !has_expired()) renew(left);
}

void TimeLimits::start_clocks(const wire::Lifetime& lifetime) {
  if (!limits_.waits_in_pool || lifetime.waits_in_pool)
    fail(ErrorCode::unsupported, "the sandbox does not wait in a pool", "start another");
  require_time_left();
  limits_ = lifetime;
  ttl_.stop();
  has_begun_ = false;
  begin();
}

void TimeLimits::require_handed_out() const {
  if (!limits_.waits_in_pool) return;
  fail(ErrorCode::unsupported, "the sandbox waits in a pool", "take it with 'sandboxctl start'");
}

std::shared_ptr<void> TimeLimits::busy() {
  ++calls_;
  idle_.stop();
  // A client that never finishes its call must not hold off the end.
  if (linger_ == linger_after_restart) end_.stop();
  return std::make_shared<Rollback>([this] {
    if (--calls_ == 0) rest();
  });
}

void TimeLimits::rest() {
  if (expiry_.empty()) {
    if (has_begun_ && calls_ == 0 && !paused_since_ && limits_.idle_timeout.count() > 0)
      idle_.start(limits_.idle_timeout);
  } else if (!limits_.stays_for_work && !end_.is_set()) {
    end_.start(linger_);
  }
}

void TimeLimits::expire(const std::string& reason) {
  expiry_ = reason;
  log("the sandbox has ended: " + reason);
  ttl_.stop();
  idle_.stop();
  kill_all_but_tunnels();
  on_expiry();
  rest();
  write_note(reason);
}

void TimeLimits::write_note(const std::string& text) const try {
  note_.write(text);
} catch (const Error& error) {
  log(error.what());  // the agent may have filled the disk
}

void TimeLimits::require_time_left() const {
  if (expiry_.empty()) return;
  fail(ErrorCode::sandbox_dead, "the sandbox has ended: " + expiry_,
       limits_.keeps_sessions ? "bring it back with 'sandboxctl resume'"
                              : "start another, with a longer --ttl or --idle-timeout");
}

}  // namespace sandboxctl::server
