#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/error.h>

#include "net/headers.h"
#include "net/network.h"

namespace sandboxctl::policy {

/// A WebSocket can carry anything both ways, so a rule must name it as if it were a method.
inline constexpr auto websocket_method = "WEBSOCKET";

struct Request {
  std::string method = "GET";
  net::Url url{};
  net::Headers headers{};

  [[nodiscard]] bool only_reads() const { return method == "GET" || method == "HEAD"; }
};

/// `reason` is for the agent. `remedy`, which says what would allow it, is only for the user.
[[noreturn]] inline void deny(const std::string& reason, const std::string& remedy = {}) {
  fail(ErrorCode::permission_denied, reason, remedy);
}

/// `sandboxctl allow NAME`, with these arguments after it, would lift this denial.
class LiftableDenial : public Error {
 public:
  LiftableDenial(const std::string& reason, const std::string& remedy, std::string arguments)
      : Error(ErrorCode::permission_denied, reason, remedy),
        arguments_(std::make_shared<std::string>(std::move(arguments))) {}

  [[nodiscard]] const std::string& arguments() const { return *arguments_; }

 private:
  std::shared_ptr<const std::string> arguments_;
};

/// Denies a site unless all of its `addresses` are public.
inline void require_public(const net::Site& site, const std::vector<std::string>& addresses) {
  if (std::ranges::all_of(addresses, net::is_public_address)) return;
  deny(site.host + " has a private, loopback or link-local address",
       "services: {NAME: {url: \"" + site.text() + "\"}}");
}

}  // namespace sandboxctl::policy
