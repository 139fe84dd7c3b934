#include "base/utc.h"

#include <array>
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

}  // namespace sandboxctl
