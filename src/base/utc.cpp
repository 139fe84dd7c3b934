#include "base/utc.h"

#include <array>
#include <chrono>
#include <cstring>
#include <ctime>

namespace sandboxctl {

std::string utc_now() { return format_utc(unix_milliseconds()); }

std::string format_utc(std::int64_t milliseconds) {
  const std::time_t seconds = milliseconds / 1000;
  tm parts{};
  std::array<char, 32> text{};
  const auto size = std::strftime(text.data(), text.size(), "%FT%T.", ::gmtime_r(&seconds, &parts));
  return std::string{text.data(), size} + std::to_string(1000 + (milliseconds % 1000)).substr(1) + "Z";
}

std::int64_t unix_milliseconds() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

std::optional<std::int64_t> parse_utc(const std::string& text) {
  tm parts{};
  const char* rest = ::strptime(text.c_str(), "%FT%T", &parts);
  if (rest == nullptr || ::strptime(rest + std::strspn(rest, ".0123456789"), "%z", &parts) == nullptr)
    return std::nullopt;
  const auto offset = parts.tm_gmtoff;
  return ::timegm(&parts) - offset;
}

}  // namespace sandboxctl
