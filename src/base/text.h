#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/text.h>

namespace sandboxctl {

/// Keeps empty parts, so the result has one more part than `text` has separators.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view trim(std::string_view text);
/// Some editors start a UTF-8 file with a byte order mark.
inline std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}
std::string lower_case(std::string_view text);
/// Gives the Levenshtein distance. Only the first 64 bytes of `from` count.
std::size_t edit_distance(std::string_view from, std::string_view to);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Puts `text` in single quotes, for a message.
std::string in_quotes(std::string_view text);

/// Gives std::nullopt unless all of `text` is a number that fits.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

bool is_utf8(std::string_view text);
std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

/// Says whether `word` is one of `words`, which spaces separate.
bool is_among(std::string_view word, std::string_view words);

}  // namespace sandboxctl
