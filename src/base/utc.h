#pragma once

#include <string>

namespace sandboxctl {

/// Such as `2030-01-02T03:04:05.678Z`.
std::string utc_now();

}  // namespace sandboxctl
