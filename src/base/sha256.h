#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace sandboxctl {

/// Computes SHA-256 (FIPS 180-4). We have our own because the server links only to libc and libstdc++, so
/// that a bare cross compiler can build it.
class Sha256 {
 public:
  Sha256();

  void update(std::string_view data);
  /// Gives the digest of all the data so far.
  [[nodiscard]] std::string hex() const;

 private:
  std::array<std::uint32_t, 8> state_;
  std::string partial_block_;
  std::uint64_t size_ = 0;
};

std::string sha256_hex(std::string_view data);

}  // namespace sandboxctl
