#pragma once

#include <string>

namespace sandboxctl::provision {

/// Holds the bytes of two static programs that run in any image. They come from the host, because their
/// licence would bind any program that embedded them.
struct StaticShell {
  std::string bash, busybox;
};

/// Throws `unsupported` if the host lacks the programs, with a hint on how to supply them.
StaticShell find_static_shell(const std::string& architecture);

}  // namespace sandboxctl::provision
