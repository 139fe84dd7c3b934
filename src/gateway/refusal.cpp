#include "gateway/refusal.h"

#include "policy/scm/push.h"
#include "wire/json.h"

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

// pip, apt and wget show only this.
std::string status_line(int status, std::string reason) {
  std::ranges::replace_if(reason, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return "HTTP/1.1 " + std::to_string(status) + " " + reason.substr(0, 400);
}

}  // namespace

bool is_the_clients_fault(const Error& error) { return status_of_refusal(error.code()) < 500; }

std::string refusal(const Error& error, const net::Head& request, bool keeps_alive) {
  // Where a secret is kept is no business of the agent's.
  const auto message =
      "sandboxctl: " +
      printable(error.code() == ErrorCode::not_found ? "a secret cannot be read on the host" : error.what());
  auto first_line = status_line(status_of_refusal(error.code()), message);
  std::string type = "application/json";
  // gh and glab read the first, and the clients of models the second.
  auto body = wire::dump({{"message", message},
                          {"error", {{"type", to_string(error.code())}, {"message", message}}}}) +
              "\n";
  if (const auto* push = dynamic_cast<const policy::PushRefusal*>(&error)) {
    first_line = "HTTP/1.1 200 OK";
    type = "application/x-git-receive-pack-result";
    body = push->report();
  } else if (request.headers.get("user-agent").starts_with("git/")) {
    type = "text/plain";
    body = message + "\n";
  }
  net::Headers headers{{{"Content-Type", type}, {"Content-Length", std::to_string(body.size())}}};
  if (!keeps_alive) headers.all.push_back({"Connection", "close"});
  return net::format_head(first_line, headers) + (request.method == "HEAD" ? "" : body);
}

}  // namespace sandboxctl::gateway
