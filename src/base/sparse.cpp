#include <unistd.h>

#include <array>

#include "base/error.h"
#include "base/fd.h"

namespace sandboxctl {
namespace {

constexpr std::size_t hole_block = 4096;

bool is_all_zero(std::string_view piece) {
  static constexpr std::array<char, hole_block> zeros{};
  return piece == std::string_view{zeros.data(), piece.size()};
}

// Measures the run of blocks at the start of `data` that are all zero, or else that are all not.
std::size_t run_of_blocks(std::string_view data, std::size_t position, bool zero) {
  std::size_t length = 0;
  while (length < data.size()) {
    const auto piece = data.substr(length, hole_block - ((position + length) % hole_block));
    if (is_all_zero(piece) != zero) break;
    length += piece.size();
  }
  return length;
}

}  // namespace

void write_sparse(int fd, std::string_view data, std::string_view what) {
  const auto action = "write " + std::string{what};
  auto position = static_cast<std::size_t>(check(::lseek(fd, 0, SEEK_CUR), action));
  while (!data.empty()) {
    const auto filled = run_of_blocks(data, position, false);
    write_all(fd, data.substr(0, filled), what);
    const auto hole = run_of_blocks(data.substr(filled), position + filled, true);
    data.remove_prefix(filled + hole);
    position += filled + hole;
    if (hole == 0) continue;
    check(::lseek(fd, static_cast<off_t>(position), SEEK_SET), action);
    if (data.empty()) check(::ftruncate(fd, static_cast<off_t>(position)), action);
  }
}

}  // namespace sandboxctl
