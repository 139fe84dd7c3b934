#include "provision/images.h"

#include <algorithm>
#include <map>

#include <sandboxctl/error.h>

#include "base/error.h"
#include "base/text.h"

namespace sandboxctl {
namespace embedded {
std::string_view image_aliases();
}

namespace provision {
namespace {

// The engine knows the whole grammar. This much keeps a reference from changing the URL that it goes into.
bool could_be_reference(std::string_view text) {
  constexpr auto allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/:@[]";
  return !text.empty() && text.size() <= 512 && text.find_first_not_of(allowed) == std::string_view::npos &&
         !text.starts_with('/') && !text.starts_with('.') && !text.ends_with('/') && !contains(text, "//") &&
         !contains(text, "/.");
}

}  // namespace

std::string architecture_of(const std::string& platform) {
  if (platform.empty()) return {};
  const auto parts = split(platform, '/');
  if (parts.size() < 2 || parts.size() > 3 || parts[0] != "linux" || parts[1].empty()) {
    fail(ErrorCode::invalid_argument, in_quotes(printable(platform)) + " is not a Linux platform",
         "write linux/amd64 or linux/arm64");
  }
  if (parts[1] == "x86_64") return "amd64";
  return std::string{parts[1] == "aarch64" ? "arm64" : parts[1]};
}

std::string resolve_image(const std::string& name) {
  if (!could_be_reference(name)) {
    fail(ErrorCode::invalid_argument, in_quotes(printable(name)) + " is not an image reference",
         "write it as [REGISTRY/]NAME[:TAG], such as ubuntu:24.04");
  }
  for (const auto line : split(embedded::image_aliases(), '\n')) {
    if (line.starts_with(name + " ")) return std::string{trim(line.substr(name.size()))};
  }
  return name;
}

}  // namespace provision
}  // namespace sandboxctl
