#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

using Words = std::vector<std::string>;

struct Usage {
  std::uint64_t output_bytes = 0, peak_memory = 0;
  /// Its first 64 KiB, without the last newline.
  std::string output{};
};

/// Reads stdout through a pipe, as a caller would. Throws if the program fails.
Usage run(Words argv);

/// Sends the program SIGKILL at its first output.
void kill_once_it_speaks(Words argv);

}  // namespace bench
