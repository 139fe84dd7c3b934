#pragma once

#include <functional>
#include <string>

#include "policy/rules.h"

namespace sandboxctl::policy {

/// The proxy offers these calls to a rule that checks a request's body.
class Inspection {
 public:
  Inspection() = default;
  Inspection(const Inspection&) = delete;
  Inspection& operator=(const Inspection&) = delete;
  virtual ~Inspection() = default;

  /// Gives the next piece of the body, or an empty piece past Permit::inspected_bytes. What is read is not
  /// forwarded, unless it is put into Permit::body.
  virtual std::string_view read_some() = 0;
  /// Refuses a body over `maximum` bytes.
  virtual std::string read_all(std::size_t maximum) = 0;
  /// Sends a request of the gateway's own, with the upstream's secret. Gives the body of a successful reply.
  virtual std::string ask(const Upstream& upstream, const Request& request, std::string_view body) = 0;
};

struct Answer {
  int status = 0;
  std::string body{};
};

/// A permit says how to send a request that a rule allows.
struct Permit {
  /// This is the name of the rule that allows the request.
  std::string rule{};
  Request request{};
  /// This is null for a host that the user did not name as an upstream. Such a host gets no secret, and must
  /// be public.
  const Upstream* upstream = nullptr;
  /// The gateway puts the secret into this header by itself.
  std::string secret_header{};
  /// With this reply in JSON, the gateway answers by itself and sends nothing.
  std::optional<Answer> answer{};
  /// The URL's query is a credential, so the audit log leaves it out.
  bool is_signed_link = false;

  /// This is set if the rule also depends on the body. It throws to deny, and may change the permit.
  std::function<void(Permit&, Inspection&)> inspect{};
  /// `inspect` can read at least this much of the body.
  std::size_t inspected_bytes = 0;
  /// Tells the user what `inspect` requires.
  std::string condition{};
  /// These bytes are sent ahead of the unread rest of the body.
  std::string body{};
  std::uint64_t max_body = UINT64_MAX;
  /// Runs just before the request is sent, and may deny it.
  std::function<void()> charge{};

  /// The reply is a model's, and tells how many tokens it has used.
  bool reports_usage = false;

  /// Rewrites the headers of a reply.
  std::function<void(net::Headers&)> amend_headers{};
  /// Takes the Location of a redirect.
  std::function<void(const std::string&)> on_redirect{};
  /// Rewrites the whole body of a successful reply.
  std::function<std::string(std::string_view)> amend_reply{};
};

}  // namespace sandboxctl::policy
