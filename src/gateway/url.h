#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Each parser here gives the one form that is both matched and sent, or throws UsageError.
namespace sandboxctl::gateway {

struct Site {
  bool is_tls = true;
  /// In lower case, with no final dot. An IPv6 address has no brackets.
  std::string host{};
  std::uint16_t port = 443;

  bool operator==(const Site&) const = default;
  /// `HOST:PORT`
  [[nodiscard]] std::string address() const;
  /// As in a Host header, without the scheme's own port.
  [[nodiscard]] std::string authority() const;
  [[nodiscard]] std::string text() const;
};

struct Url {
  Site site{};
  std::string path = "/";
  /// With its `?`, as it came.
  std::string query{};

  [[nodiscard]] std::string text() const { return site.text() + path + query; }
  /// The path as a prefix for others: `/` gives nothing.
  [[nodiscard]] std::string prefix() const {
    return path.substr(0, path.size() - (path.ends_with('/') ? 1 : 0));
  }
};

Site parse_site(std::string_view authority, bool is_tls);
/// Resolves dots and doubled slashes, and escapes just what must be. Refuses what servers read in different
/// ways. `%2F` stays.
std::string normal_path(std::string_view path);
/// `target` starts with its path.
Url locate(Site site, std::string_view target);
Url parse_url(std::string_view text);

}  // namespace sandboxctl::gateway
