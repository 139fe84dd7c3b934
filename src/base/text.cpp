#include "base/text.h"

#include <boost/algorithm/hex.hpp>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/locale/utf.hpp>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace sandboxctl {
namespace {

namespace base64 = boost::beast::detail::base64;
namespace utf = boost::locale::utf;

bool is_code_point(utf::code_point decoded) { return decoded != utf::illegal && decoded != utf::incomplete; }

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const auto& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from.substr(0, 64)) {
    auto diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const auto best = std::min({row[at] + 1, row[at - 1] + 1, diagonal + (letter == to[at - 1] ? 0 : 1)});
      diagonal = std::exchange(row[at], best);
    }
  }
  return row.back();
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string in_quotes(std::string_view text) { return std::string{"'"}.append(text).append("'"); }

std::string shell_quote(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string_view{&letter, 1};
  return word + "'";
}

std::string printable(std::string_view text) {
  std::string safe;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* const start = at;
    const auto point = utf::utf_traits<char>::decode(at, text.end());
    const bool is_control =
        (point < 0x20 && point != '\n' && point != '\t') || (point >= 0x7f && point < 0xa0);
    safe += is_code_point(point) && !is_control ? std::string_view{start, at} : "?";
  }
  return safe;
}

bool is_utf8(std::string_view text) {
  for (const auto* at = text.begin(); at != text.end();) {
    if (!is_code_point(utf::utf_traits<char>::decode(at, text.end()))) return false;
  }
  return true;
}

std::string to_hex(std::string_view bytes) {
  std::string text;
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), std::back_inserter(text));
  return text;
}

std::string to_base64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  if (text.size() % 4 != 0) return std::nullopt;
  std::string bytes(base64::decoded_size(text.size()), '\0');
  const auto [written, read] = base64::decode(bytes.data(), text.data(), text.size());
  const auto padding = text.substr(read);
  if (!padding.empty() && padding != "=" && padding != "==") return std::nullopt;
  bytes.resize(written);
  return bytes;
}

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

}  // namespace sandboxctl
