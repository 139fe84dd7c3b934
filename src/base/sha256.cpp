#include "base/sha256.h"

#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "base/text.h"

namespace sandboxctl {
namespace {

using State = std::array<std::uint32_t, 8>;
constexpr std::size_t block_size = 64;

// The standard defines its constants as the first 32 fractional bits of the roots of the first primes.
template <std::size_t Count>
std::array<std::uint32_t, Count> root_fractions(double degree) {
  std::array<std::uint32_t, Count> words{};
  std::size_t found = 0;
  for (int number = 2; found < Count; ++number) {
    int divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor != number) continue;
    const double root = std::pow(number, 1 / degree);
    words.at(found++) = static_cast<std::uint32_t>(std::ldexp(root - std::floor(root), 32));
  }
  return words;
}

void compress(State& state, std::string_view data) {
  using std::rotr;
  const auto* block = reinterpret_cast<const unsigned char*>(data.data());
  static const auto round_constants = root_fractions<64>(3);

  std::array<std::uint32_t, 64> schedule{};
  for (std::size_t i = 0; i < 16; ++i) schedule[i] = boost::endian::load_big_u32(block + (4 * i));
  for (std::size_t i = 16; i < 64; ++i) {
    const auto far = schedule[i - 15];
    const auto near = schedule[i - 2];
    schedule[i] = schedule[i - 16] + (rotr(far, 7) ^ rotr(far, 18) ^ (far >> 3U)) + schedule[i - 7] +
                  (rotr(near, 17) ^ rotr(near, 19) ^ (near >> 10U));
  }

  auto work = state;
  for (std::size_t i = 0; i < 64; ++i) {
    const auto [a, b, c, d, e, f, g, h] = work;
    const auto first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) +
                       round_constants[i] + schedule[i];
    const auto second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    work = {first + second, a, b, c, d + first, e, f, g};
  }
  std::ranges::transform(state, work, state.begin(), std::plus{});
}

}  // namespace

Sha256::Sha256() {
  static const auto initial = root_fractions<8>(2);
  state_ = initial;
}

void Sha256::update(std::string_view data) {
  size_ += data.size();
  if (!partial_block_.empty()) {
    const auto piece = data.substr(0, block_size - partial_block_.size());
    partial_block_ += piece;
    data.remove_prefix(piece.size());
    if (partial_block_.size() < block_size) return;
    compress(state_, partial_block_);
  }
  for (; data.size() >= block_size; data.remove_prefix(block_size)) compress(state_, data);
  partial_block_ = data;
}

std::string Sha256::hex() const {
  std::string padding = "\x80";
  padding.resize(((partial_block_.size() + 8) / block_size * block_size) + block_size -
                 partial_block_.size());
  boost::endian::store_big_u64(reinterpret_cast<unsigned char*>(padding.data()) + padding.size() - 8,
                               size_ * 8);
  auto last = *this;
  last.update(padding);
  for (auto& word : last.state_) boost::endian::native_to_big_inplace(word);
  return to_hex({reinterpret_cast<const char*>(last.state_.data()), sizeof last.state_});
}

std::string sha256_hex(std::string_view data) {
  Sha256 digest;
  digest.update(data);
  return digest.hex();
}

}  // namespace sandboxctl
