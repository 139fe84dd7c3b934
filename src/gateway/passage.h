#pragma once

#include <functional>
#include <string>

#include "gateway/rules.h"

namespace sandboxctl::gateway {

/// What a check of a body may ask of the proxy.
class Inspection {
 public:
  Inspection() = default;
  Inspection(const Inspection&) = delete;
  Inspection& operator=(const Inspection&) = delete;
  virtual ~Inspection() = default;

  /// As a BodySource. What is read is not sent, unless it is put into Passage::body.
  virtual std::string_view read_some() = 0;
  /// Refuses a body over `most` bytes.
  virtual std::string read_all(std::size_t most) = 0;
  /// A request of the gateway's own, with the upstream's secret. Gives the body of a successful reply.
  virtual std::string ask(const Upstream& upstream, const Request& request, std::string_view body) = 0;
};

/// How a request that a rule allows is to be sent.
struct Passage {
  /// Its name.
  std::string rule{};
  Request request{};
  /// Null for a host that the user did not name as theirs, which gets no secret and must be public.
  const Upstream* upstream = nullptr;
  /// The gateway puts the secret into this header by itself.
  std::string secret_header{};
  /// Its query is a credential.
  bool is_signed_link = false;

  /// Set where the rule also depends on the body. It throws to deny, and may change the passage.
  std::function<void(Passage&, Inspection&)> inspect{};
  /// What `inspect` asks, for the user.
  std::string condition{};
  /// Sent ahead of what is left unread.
  std::string body{};
  std::uint64_t most_body = UINT64_MAX;
  /// Runs last before the request is sent, and may deny it.
  std::function<void()> charge{};

  /// Takes the Location of a redirect.
  std::function<void(const std::string&)> on_redirect{};
  /// Rewrites the whole body of a successful reply.
  std::function<std::string(std::string_view)> amend_reply{};
};

}  // namespace sandboxctl::gateway
