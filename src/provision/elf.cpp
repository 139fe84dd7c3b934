#include "provision/elf.h"

#include <elf.h>

#include <cstring>

namespace sandboxctl::provision {
namespace {

// A header that lies past the end is all zeros.
template <typename Header>
Header header_at(std::string_view program, std::size_t offset) {
  Header header{};
  if (offset <= program.size() && sizeof header <= program.size() - offset) {
    std::memcpy(&header, &program[offset], sizeof header);
  }
  return header;
}

}  // namespace

std::optional<ElfProgram> read_elf(std::string_view start) {
  if (!start.starts_with(ELFMAG)) return std::nullopt;
  const auto elf = header_at<Elf64_Ehdr>(start, 0);
  const std::string if_not_amd64 = elf.e_machine == EM_AARCH64 ? "arm64" : "another architecture";
  ElfProgram program{elf.e_machine == EM_X86_64 ? "amd64" : if_not_amd64, std::nullopt};
  for (std::size_t index = 0; index < elf.e_phnum; ++index) {
    const auto segment = header_at<Elf64_Phdr>(start, elf.e_phoff + (index * elf.e_phentsize));
    if (segment.p_type != PT_INTERP) continue;
    const auto path = start.substr(std::min<std::size_t>(segment.p_offset, start.size()), segment.p_filesz);
    program.interpreter = path.substr(0, path.find('\0'));
  }
  return program;
}

}  // namespace sandboxctl::provision
