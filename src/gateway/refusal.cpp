#include "gateway/refusal.h"

#include "gateway/exchange.h"
#include "policy/scm/push.h"
#include "wire/json.h"
#include "wire/url.h"

namespace sandboxctl::gateway {
namespace {

int status_of_refusal(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return 400;
    case ErrorCode::permission_denied:
      return 403;
    case ErrorCode::limit_exceeded:
      return 413;
    case ErrorCode::resource_exhausted:
      return 503;
    default:
      return 502;
  }
}

// pip, apt and wget show only the status line's reason.
std::string as_reason(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text.substr(0, 400);
}

OwnReply grpc_refusal(int status, const std::string& message) {
  constexpr auto permission_denied = "7", resource_exhausted = "8", unavailable = "14";
  const auto* const code = status == 413  ? resource_exhausted
                           : status < 500 ? permission_denied
                                          : unavailable;
  return {{.status = 200,
           .headers = {{{"content-type", "application/grpc"},
                        {"grpc-status", code},
                        {"grpc-message", wire::percent_encode(as_reason(message))}}},
           .length = 0}};
}

}  // namespace

bool is_the_clients_fault(const Error& error) { return status_of_refusal(error.code()) < 500; }

OwnReply own_reply(const net::Head& request, int status, std::string body, const std::string& type) {
  net::Head head{.status = status,
                 .headers = {{{"Content-Type", type}, {"Content-Length", std::to_string(body.size())}}}};
  if (request.method == "HEAD") body.clear();
  head.length = body.size();
  return {std::move(head), std::move(body)};
}

OwnReply refusal(const Error& error, const std::string& message, const net::Head& request) {
  if (const auto* push = dynamic_cast<const policy::PushRefusal*>(&error))
    return own_reply(request, 200, push->report(), "application/x-git-receive-pack-result");
  // Where a secret is kept is no business of the agent's.
  const auto text =
      "sandboxctl: " +
      printable(error.code() == ErrorCode::not_found ? "a secret cannot be read on the host" : message);
  const int status = status_of_refusal(error.code());
  if (is_grpc(request.headers)) return grpc_refusal(status, text);
  // gh and glab read the first member, and the clients of models the second.
  const wire::Json json{{"message", text}, {"error", {{"type", to_string(error.code())}, {"message", text}}}};
  auto reply = request.headers.get("user-agent").starts_with("git/")
                   ? own_reply(request, status, text + "\n", "text/plain")
                   : own_reply(request, status, wire::dump(json) + "\n");
  reply.head.reason = as_reason(text);
  return reply;
}

}  // namespace sandboxctl::gateway
