#include "egress/refused_dials.h"

#include <algorithm>
#include <utility>

#include "base/fd.h"
#include "base/text.h"

namespace sandboxctl::server {
namespace {

constexpr std::chrono::seconds check_period{1}, dial_follows_lookup_within{3};

// Each protocol has a line of names, and then a line of values.
std::string counter_in(const std::vector<std::string_view>& lines, std::string_view name) {
  for (std::size_t at = 0; at + 1 < lines.size(); at += 2) {
    const auto names = split(lines[at], ' '), values = split(lines[at + 1], ' ');
    const auto column = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (column < std::min(names.size(), values.size())) return std::string{values[column]};
  }
  return {};
}

}  // namespace

RefusedDials::RefusedDials(EventLoop& loop, Report report)
    : report_(std::move(report)), next_check_(loop, [this] { check(); }) {
  next_check_.start(check_period);
}

RefusedDials::Counters RefusedDials::read_counters() try {
  const auto text = read_whole_file("/proc/net/snmp").value_or("");
  const auto lines = split(text, '\n');
  return {counter_in(lines, "OutNoRoutes"), counter_in(lines, "AttemptFails")};
} catch (const Error&) {
  // The server may be out of descriptors.
  return {};
}

void RefusedDials::note_lookup(const std::string& name) {
  check();
  looked_up_ = name;
  looked_up_at_ = Clock::now();
}

void RefusedDials::check() {
  next_check_.start(check_period);
  const auto now = read_counters();
  if (now.refused.empty()) return;
  const auto before = std::exchange(seen_, now);
  if (now.unrouted != before.unrouted) report_("");
  if (now.refused != before.refused && !looked_up_.empty() &&
      Clock::now() - looked_up_at_ < dial_follows_lookup_within)
    report_(std::exchange(looked_up_, {}));
}

}  // namespace sandboxctl::server
