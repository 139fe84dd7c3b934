#include <array>
#include <charconv>
#include <cmath>

#include <sandboxctl/error.h>
#include <sandboxctl/units.h>

#include "base/text.h"

namespace sandboxctl {
namespace {

struct Quantity {
  double number;
  std::string_view unit;
};

// Takes a number and the letters after it from the front of `text`.
std::optional<Quantity> take_quantity(std::string_view& text) {
  constexpr std::string_view digits = "0123456789.";
  const auto number = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(number.size());
  const auto unit = text.substr(0, text.find_first_of(digits));
  text.remove_prefix(unit.size());

  double value = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), value);
  if (error != std::errc{} || end != number.end()) return std::nullopt;
  return Quantity{value, trim(unit)};
}

std::optional<double> milliseconds_in(std::string_view unit) {
  if (unit == "ms") return 1;
  if (unit == "s") return 1000;
  if (unit == "m") return 60'000;
  if (unit == "h") return 3'600'000;
  if (unit == "d") return 86'400'000;
  return std::nullopt;
}

std::optional<double> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const auto power = std::string_view{"kmgt"}.find(unit.front());
  unit.remove_prefix(1);
  if (power == std::string_view::npos || (!unit.empty() && unit != "b" && unit != "ib")) return std::nullopt;
  return std::pow(1024.0, static_cast<double>(power + 1));
}

}  // namespace

std::chrono::milliseconds parse_duration(std::string_view text) {
  constexpr double year = 365 * 24 * 3'600'000.0;
  const auto lower = lower_case(trim(text));
  std::string_view rest = lower;
  double total = 0;
  for (bool first = true; first || !rest.empty(); first = false) {
    const auto part = take_quantity(rest);
    const auto scale = part ? milliseconds_in(first && part->unit.empty() ? "s" : part->unit) : std::nullopt;
    if (!part || !scale) {
      fail(ErrorCode::invalid_argument, in_quotes(text) + " is not a duration",
           "write it as 90, 1.5s, 500ms, 2m or 1h30m");
    }
    total += part->number * *scale;
  }
  if (total > year) {
    fail(ErrorCode::limit_exceeded, in_quotes(text) + " is longer than a year", "use a shorter duration");
  }
  return std::chrono::milliseconds{std::llround(total)};
}

std::uint64_t parse_size(std::string_view text) {
  const auto lower = lower_case(trim(text));
  std::string_view rest = lower;
  const auto size = take_quantity(rest);
  const auto scale = size && rest.empty() ? bytes_in(size->unit) : std::nullopt;
  if (!size || !scale) {
    fail(ErrorCode::invalid_argument, in_quotes(text) + " is not a size", "write it as 512m, 512MB or 2GiB");
  }
  const double bytes = size->number * *scale;
  if (bytes > 0x1p50) {
    fail(ErrorCode::limit_exceeded, in_quotes(text) + " is more than 1024 TiB", "use a smaller size");
  }
  return static_cast<std::uint64_t>(bytes);
}

std::string format_duration(std::chrono::milliseconds duration) {
  const auto tenths = (duration.count() + 50) / 100;
  return std::to_string(tenths / 10) + (tenths % 10 == 0 ? "" : "." + std::to_string(tenths % 10)) + " s";
}

std::string format_size(std::uint64_t bytes) {
  constexpr std::array units{" B", " KiB", " MiB", " GiB", " TiB"};
  std::size_t unit = 0;
  auto value = static_cast<double>(bytes);
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  const auto tenths = std::llround(value * 10);
  auto text = std::to_string(tenths / 10);
  if (tenths % 10 != 0) text.append(".").append(std::to_string(tenths % 10));
  return text + units.at(unit);
}

std::string progress_bar(std::uint64_t done, std::uint64_t total) {
  constexpr std::size_t width = 30;
  const auto percent = std::min<std::uint64_t>(done * 100 / total, 100);
  auto bar = std::string(percent * width / 100, '#');
  bar.resize(width, '.');
  return "[" + bar + "] " + std::to_string(percent) + "%  " + format_size(done) + " of " + format_size(total);
}

}  // namespace sandboxctl
