#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sandboxctl::provision {

struct ElfProgram {
  /// This is `amd64`, `arm64` or `another architecture`.
  std::string architecture;
  /// This is the path of the dynamic loader, which a static program lacks.
  std::optional<std::string> interpreter;
};

/// `start` needs only the first pages of the file. Gives nothing if it is no ELF file.
std::optional<ElfProgram> read_elf(std::string_view start);

}  // namespace sandboxctl::provision
