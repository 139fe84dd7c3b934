#include "backend/docker/pull.h"

#include <algorithm>
#include <array>

#include <sandboxctl/error.h>

#include "backend/docker/credentials.h"
#include "backend/docker/formats.h"
#include "base/text.h"
#include "wire/url.h"

namespace sandboxctl::backend::docker {
namespace {

constexpr int pull_attempts = 4;

// The engine passes on a registry's or a network's failure only in words.
bool may_pass(std::string_view reason) {
  constexpr std::array signs{
      "timeout",     "timed out",          "connection reset", "unexpected eof",    ": eof",
      "broken pipe", "temporary failure",  "toomanyrequests",  "too many requests", "internal server error",
      "bad gateway", "service unavailable"};
  return std::ranges::any_of(signs, [text = lower_case(reason)](auto* sign) { return contains(text, sign); });
}

// Gives why it failed, or nothing.
std::string try_to_pull(Api& api, const PullRequest& request, const Credentials& credentials) {
  std::string error;
  net::Request call{.method = "POST",
                    .target = wire::make_target("/images/create", {{"fromImage", with_tag(request.reference)},
                                                                   {"platform", request.platform}}),
                    .io_timeout = std::chrono::minutes{10},
                    .stop = request.stop};
  call.sink = each_stream_line([&](StreamLine line) {
    if (!line.error.empty()) error = line.error;
    line.step.status = printable(credentials.redact(line.step.status));
    line.step.layer = printable(line.step.layer);
    if (!line.step.status.empty()) request.on_step(line.step);
  });
  if (!credentials.header.empty()) call.headers = {"X-Registry-Auth: " + credentials.header};
  const auto response = api.send(std::move(call));
  return response.ok() ? error : "status " + std::to_string(response.status) + ": " + error_text_of(response);
}

}  // namespace

void pull_image(Api& api, const PullRequest& request) {
  const auto registry = registry_of(request.reference);
  const auto credentials = find_credentials(registry);
  std::string reason;
  for (int attempt = 1;; ++attempt) {
    reason = printable(credentials.redact(try_to_pull(api, request, credentials)));
    if (reason.empty()) return;
    if (attempt == pull_attempts || !may_pass(reason)) break;
    const std::chrono::seconds pause{1 << (attempt - 1)};
    request.on_step({.status = "trying again in " + std::to_string(pause.count()) + " s, after: " + reason});
    poll_until(Deadline{pause}, [&] { return request.stop.stop_requested(); });
  }
  if (!credentials.trouble.empty()) reason += " (" + credentials.trouble + ")";
  fail(ErrorCode::image_not_found, "cannot pull the image " + in_quotes(request.reference) + ": " + reason,
       may_pass(reason) ? "try again later"
                        : "check the name; if the registry needs a login, run: docker login " + registry);
}

}  // namespace sandboxctl::backend::docker
