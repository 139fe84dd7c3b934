#include "wire/url.h"

#include <algorithm>
#include <cctype>

#include <sandboxctl/error.h>

#include "base/text.h"

namespace sandboxctl::wire {

std::string percent_decode(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      bytes += text[at];
      continue;
    }
    const auto digits = text.substr(at + 1, 2);
    const auto byte = parse_integer<unsigned char>(digits, 16);
    if (digits.size() != 2 || !byte) {
      fail(ErrorCode::invalid_argument, "the URL has a '%' without two hex digits", "write '%' as %25");
    }
    bytes += static_cast<char>(*byte);
    at += 2;
  }
  return bytes;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const std::string_view one{&letter, 1};
    const auto byte = static_cast<unsigned char>(letter);
    if ((byte < 128 && std::isalnum(byte) != 0) || contains("-._~", one)) {
      encoded += letter;
    } else {
      encoded.append("%").append(to_hex(one));
    }
  }
  return encoded;
}

std::optional<std::string_view> match_route(std::string_view pattern, std::string_view path) {
  const auto wanted = split(pattern, '/');
  const auto given = split(path, '/');
  std::string_view argument;
  const auto same = [&](std::string_view expected, std::string_view part) {
    if (expected == "*") argument = part;
    return expected == "*" ? !part.empty() : expected == part;
  };
  return std::ranges::equal(wanted, given, same) ? std::optional{argument} : std::nullopt;
}

std::string make_target(std::string_view path, const Query& query) {
  std::string target{path};
  for (const auto& [key, value] : query) {
    if (value.empty()) continue;
    target += target.size() == path.size() ? '?' : '&';
    target.append(percent_encode(key)).append("=").append(percent_encode(value));
  }
  return target;
}

Target parse_target(std::string_view text) {
  const auto mark = text.find('?');
  Target target{.path = std::string{text.substr(0, mark)}};
  if (mark == std::string_view::npos) return target;
  std::string query{text.substr(mark + 1)};
  std::ranges::replace(query, '+', ' ');
  for (const auto pair : split(query, '&')) {
    if (pair.empty()) continue;
    const auto key = pair.substr(0, pair.find('='));
    const auto value = pair.substr(std::min(key.size() + 1, pair.size()));
    if (!target.query.emplace(percent_decode(key), percent_decode(value)).second) {
      fail(ErrorCode::invalid_argument, "the query repeats " + in_quotes(printable(key)), "give it once");
    }
  }
  return target;
}

}  // namespace sandboxctl::wire
