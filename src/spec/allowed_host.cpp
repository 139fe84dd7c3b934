#include "spec/allowed_host.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "base/error.h"
#include "base/ip_address.h"
#include "base/text.h"

namespace sandboxctl::spec {
namespace {

// A name of digits alone is a mistyped address.
bool is_host_name(std::string_view text) {
  const auto fits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  return !text.empty() && text.size() <= 253 && std::ranges::all_of(text, fits) &&
         text.find_first_not_of("0123456789.") != std::string_view::npos;
}

std::optional<AllowedHost> read(std::string_view text) {
  if (parse_range(text)) return AllowedHost{std::string{text}};
  std::uint16_t port = 0;
  if (const auto colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    port = parse_integer<std::uint16_t>(text.substr(colon + 1)).value_or(0);
    if (port == 0) return std::nullopt;
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (!parse_range(text) && !is_host_name(text)) return std::nullopt;
  return AllowedHost{std::string{text}, port};
}

}  // namespace

std::string AllowedHost::text() const {
  if (port == 0) return host;
  return (contains(host, ":") ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

AllowedHost parse_allowed_host(std::string_view text) {
  if (auto host = read(text)) return std::move(*host);
  fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a host to allow",
       "give a name, an address or a range, with or without a port, as in db.internal:5432 or 10.1.0.0/16");
}

std::optional<AllowedHost> server_in(std::string_view url) {
  if (const auto scheme = url.find("://"); scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
  url.remove_prefix(url.rfind('@') + 1);
  return read(url.substr(0, url.find('/')));
}

std::vector<AllowedHost> proxies_in(const Environment& env) {
  std::vector<AllowedHost> proxies;
  for (const auto* name :
       {"http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}) {
    if (!env.contains(name)) continue;
    const auto proxy = server_in(env.at(name));
    if (!proxy) continue;
    if (proxy->port != 0) {
      proxies.push_back(*proxy);
      continue;
    }
    // With no port, curl takes 1080, and other programs that of the scheme.
    proxies.push_back({proxy->host, 1080});
    proxies.push_back(
        {proxy->host, env.at(name).starts_with("https:") ? std::uint16_t{443} : std::uint16_t{80}});
  }
  return proxies;
}

}  // namespace sandboxctl::spec
