#include "base/utc.h"

#include <array>
#include <cstring>
#include <ctime>

namespace sandboxctl {

std::string utc_now() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  tm parts{};
  std::array<char, 32> text{};
  const auto size = std::strftime(text.data(), text.size(), "%FT%T.", ::gmtime_r(&now.tv_sec, &parts));
  return std::string{text.data(), size} + std::to_string(1000 + (now.tv_nsec / 1'000'000)).substr(1) + "Z";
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
