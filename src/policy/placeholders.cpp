#include "policy/placeholders.h"

#include "base/sha256.h"

namespace sandboxctl::policy {
namespace {

constexpr std::string_view mark = "sandboxctl_placeholder_";

// A header's value, with the base64 of a Basic login undone.
struct HeaderLogin {
  explicit HeaderLogin(std::string_view value) : text(value) {
    if (lower_case(value.substr(0, 6)) != "basic ") return;
    if (auto decoded = from_base64(trim(value.substr(6)))) {
      text = std::move(*decoded);
      is_basic = true;
    }
  }

  // It must stand alone: after a scheme, or as a login's name or password.
  [[nodiscard]] bool is_just(const std::string& placeholder) const {
    const auto parts = split(text, is_basic ? ':' : ' ');
    const auto marked = std::ranges::count_if(parts, [](auto part) { return contains(part, mark); });
    return parts.size() <= 2 && marked == 1 && std::ranges::count(parts, placeholder) == 1;
  }

  std::string text;
  bool is_basic = false;
};

[[noreturn]] void deny_misplaced(const std::string& place) {
  deny("a placeholder stands in " + place + ", where it is not valid",
       "each placeholder works only in its own sandbox, for its own host, paths and header");
}

}  // namespace

std::string Placeholders::of(const Credential& credential) const {
  return std::string{mark} + sha256_hex(seed_ + credential.label).substr(0, 32);
}

void Placeholders::check(const Request& request, const Credential* credential) const {
  if (contains(request.url.text(), mark)) deny_misplaced("the URL");
  for (const auto& header : request.headers.all) {
    const HeaderLogin login{header.value};
    if (!contains(login.text, mark)) continue;
    if (credential == nullptr || std::ranges::count(credential->headers, lower_case(header.name)) == 0 ||
        !login.is_just(of(*credential)))
      deny_misplaced("the header " + header.name + " of this request");
  }
}

bool Placeholders::are_in(const net::Headers& headers) {
  return std::ranges::any_of(
      headers.all, [](const net::Header& header) { return contains(HeaderLogin{header.value}.text, mark); });
}

void Placeholders::swap(net::Headers& headers, const Credential& credential,
                        const std::string& secret) const {
  for (auto& header : headers.all) {
    HeaderLogin login{header.value};
    const auto at = login.text.find(mark);
    if (at == std::string::npos) continue;
    login.text.replace(at, of(credential).size(), secret);
    header.value = login.is_basic ? "Basic " + to_base64(login.text) : login.text;
  }
}

}  // namespace sandboxctl::policy
