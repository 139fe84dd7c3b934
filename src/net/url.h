#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Each parser here gives the canonical form, which is both matched and sent, or throws UsageError.
namespace sandboxctl::net {

struct Site {
  bool is_tls = true;
  /// The host is in lower case, with no final dot. An IPv6 address has no brackets.
  std::string host{};
  std::uint16_t port = 443;

  bool operator==(const Site&) const = default;
  /// Gives `HOST:PORT`.
  [[nodiscard]] std::string address() const;
  /// Gives the value for a Host header, which omits the scheme's default port.
  [[nodiscard]] std::string authority() const;
  [[nodiscard]] std::string text() const;
};

struct Url {
  Site site{};
  std::string path = "/";
  /// The query includes its `?`, and is not normalised.
  std::string query{};

  [[nodiscard]] std::string text() const { return site.text() + path + query; }
  /// Gives the path without a final slash, for use as a prefix. The path `/` gives an empty string.
  [[nodiscard]] std::string prefix() const {
    return path.substr(0, path.size() - (path.ends_with('/') ? 1 : 0));
  }
};

Site parse_site(std::string_view authority, bool is_tls);
/// Resolves dot segments and doubled slashes, and escapes only what must be escaped; `%2F` stays. Refuses a
/// path that servers read in different ways.
std::string normal_path(std::string_view path);
/// `target` is a path with an optional query.
Url locate(Site site, std::string_view target);
Url parse_url(std::string_view text);

}  // namespace sandboxctl::net
