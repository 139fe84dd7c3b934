#include "net/url.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "net/limits.h"

namespace sandboxctl::net {
namespace {

constexpr auto npos = std::string_view::npos;

[[noreturn]] void refuse_text(std::string_view text, const std::string& what) {
  fail(ErrorCode::invalid_argument, in_quotes(printable(text.substr(0, 200))) + " " + what,
       "write a plain URL, such as https://example.com/a/b");
}

bool is_unreserved(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z') || contains("-._~", {&letter, 1});
}

std::string normal_host(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) {
    in6_addr address{};
    std::array<char, INET6_ADDRSTRLEN> text{};
    const std::string given{host.substr(1, host.size() - 2)};
    if (contains(given, {"\0", 1}) || ::inet_pton(AF_INET6, given.c_str(), &address) != 1)
      refuse_text(host, "is not a host");
    return ::inet_ntop(AF_INET6, &address, text.data(), text.size());
  }
  if (host.ends_with('.')) host.remove_suffix(1);
  const auto is_label = [](std::string_view label) {
    return !label.empty() && std::ranges::all_of(label, is_unreserved) && !contains(label, "~");
  };
  if (host.size() > 253 || !std::ranges::all_of(split(host, '.'), is_label))
    refuse_text(host, "is not a host");
  return lower_case(host);
}

std::string normal_escapes(std::string_view path) {
  std::string normal;
  for (std::size_t at = 0; at < path.size(); ++at) {
    auto byte = static_cast<unsigned char>(path[at]);
    const bool is_escaped = byte == '%';
    if (is_escaped) {
      const auto digits = path.substr(at + 1, 2);
      const auto value = parse_integer<unsigned char>(digits, 16);
      if (digits.size() != 2 || !value) refuse_text(path, "is ambiguous: a '%' lacks its two hex digits");
      byte = *value;
      at += 2;
    }
    const auto letter = static_cast<char>(byte);
    if (byte < ' ' || byte == 0x7F || letter == '\\')
      refuse_text(path, "is ambiguous: it has a backslash or a control character");
    if (is_unreserved(letter) || (!is_escaped && contains("/!$&'()*+,;=:@", {&letter, 1}))) {
      normal += letter;
    } else {
      constexpr std::string_view hex = "0123456789ABCDEF";
      normal += {'%', hex[byte / 16U], hex[byte % 16U]};
    }
  }
  return normal;
}

// Some servers decode twice, take %2F for a slash, or drop what follows a semicolon before they resolve dots.
bool hides_dots(std::string_view segment) {
  const auto lower = lower_case(segment);
  if (contains(lower, "%252e") || contains(lower, "%252f") || contains(lower, "%255c")) return true;
  for (std::size_t end = 0; end != npos; segment.remove_prefix(end == npos ? 0 : end + 3)) {
    end = segment.find("%2F");
    const auto part = segment.substr(0, end);
    const auto name = part.substr(0, std::min(part.find(';'), part.find("%3B")));
    if (name == "." || name == ".." || (name.empty() && !part.empty())) return true;
  }
  return false;
}

}  // namespace

std::string Site::address() const {
  return (contains(host, ":") ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

std::string Site::authority() const {
  auto text = address();
  if (port == (is_tls ? 443 : 80)) text.erase(text.rfind(':'));
  return text;
}

std::string Site::text() const { return (is_tls ? "https://" : "http://") + authority(); }

Site parse_site(std::string_view authority, bool is_tls) {
  const auto colon = authority.ends_with(']') ? npos : authority.rfind(':');
  const std::uint16_t usual = is_tls ? 443 : 80;
  const auto port =
      colon == npos ? usual : parse_integer<std::uint16_t>(authority.substr(colon + 1)).value_or(0);
  if (port == 0) refuse_text(authority, "has no valid port");
  return {is_tls, normal_host(authority.substr(0, colon)), static_cast<std::uint16_t>(port)};
}

std::string normal_path(std::string_view path) {
  if (!path.starts_with('/')) refuse_text(path, "does not start with '/'");
  std::vector<std::string> kept;
  const auto segments = split(path, '/');
  for (const auto segment : segments) {
    if (segment == "..") {
      if (kept.empty()) refuse_text(path, "is ambiguous: it climbs above the root");
      kept.pop_back();
    } else if (!segment.empty() && segment != "." && hides_dots(kept.emplace_back(normal_escapes(segment)))) {
      refuse_text(path, "is ambiguous: servers differ on its dots");
    }
  }
  if (const auto last = segments.back(); last.empty() || last == "." || last == "..") kept.emplace_back();
  return "/" + join(kept, "/");
}

Url locate(Site site, std::string_view target) {
  if (target.size() > limits::target_bytes)
    fail(ErrorCode::limit_exceeded, "the URL is over " + format_size(limits::target_bytes),
         "send a shorter one");
  const auto query = target.substr(std::min(target.find('?'), target.size()));
  const auto is_plain = [](char letter) { return letter > ' ' && letter < 0x7F; };
  if (contains(target, "#") || !std::ranges::all_of(query, is_plain))
    refuse_text(target, "is ambiguous: it has a '#', or a query that is not escaped");
  return {std::move(site), normal_path(target.substr(0, target.size() - query.size())), std::string{query}};
}

Url parse_url(std::string_view text) {
  const auto scheme = lower_case(text.substr(0, text.find("://")));
  if ((scheme != "http" && scheme != "https") || scheme.size() == text.size())
    refuse_text(text, "is not an http or https URL");
  text.remove_prefix(scheme.size() + 3);
  const auto authority = text.substr(0, text.find_first_of("/?"));
  // Not quoted: it may hold a password.
  if (contains(authority, "@"))
    fail(ErrorCode::invalid_argument, "the URL has a login in it", "give the credential as a secret");
  const std::string target{text.substr(authority.size())};
  return locate(parse_site(authority, scheme == "https"), target.starts_with('/') ? target : "/" + target);
}

}  // namespace sandboxctl::net
