#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include <sandboxctl/result.h>

namespace sandboxctl::wire {

/// Keeps the first and the last bytes of a stream of any length. It grows in small blocks, so it never
/// holds much more memory than it holds bytes.
class OutputBuffer {
 public:
  OutputBuffer(std::size_t head_limit, std::size_t tail_limit);
  static OutputBuffer halves(std::size_t limit) { return {limit / 2, limit - (limit / 2)}; }

  void append(std::string_view bytes);
  /// Lowers the limits to what is held now, but leaves the tail at least `least_tail`.
  void stop_growing(std::size_t least_tail);

  [[nodiscard]] std::size_t size() const { return head_.size() + tail_.size(); }
  /// Gives the number of bytes ever appended.
  [[nodiscard]] std::uint64_t total() const { return total_; }
  [[nodiscard]] std::uint64_t dropped() const { return total_ - size(); }
  [[nodiscard]] std::optional<Gap> gap() const {
    return dropped() > 0 ? std::optional{Gap{head_.size(), dropped()}} : std::nullopt;
  }

  /// Gives up to `count` of the held bytes, treating the head and the tail as one string.
  [[nodiscard]] std::string slice(std::size_t from, std::size_t count = std::string::npos) const;
  /// Gives all held bytes, with a marker where bytes were dropped.
  [[nodiscard]] std::string text() const {
    auto bytes = slice(0);
    if (const auto missing = gap()) bytes.insert(missing->offset, missing->marker());
    return bytes;
  }

 private:
  std::deque<char> head_, tail_;
  std::size_t head_limit_, tail_limit_;
  std::uint64_t total_ = 0;
};

}  // namespace sandboxctl::wire
