#include "backend/docker/api.h"

#include "base/error.h"
#include "base/text.h"
#include "wire/json.h"

namespace sandboxctl::backend::docker {
namespace {

// Minor versions of API 1. No one version suits every engine: 20.10 ends at 41, and 29.0 starts at 44.
constexpr int oldest_version = 41, newest_version = 44;
constexpr auto engine_hint = "check the engine with 'docker info', and read its log";

}  // namespace

Api::Api(const Endpoint& endpoint, std::chrono::milliseconds timeout)
    : timeout_(timeout), transport_(make_transport(endpoint, timeout)), client_(transport_.dial) {}

bool Api::is_podman() {
  version_prefix({});
  return is_podman_;
}

net::Response Api::send_unversioned(const net::Request& request) {
  try {
    return client_.send(request);
  } catch (const net::TransportError& error) {
    fail(ErrorCode::engine_unreachable,
         "the engine at " + transport_.address + " did not answer: " + error.what(), transport_.advise());
  }
}

std::string Api::version_prefix(const std::stop_token& stop) {
  const std::scoped_lock lock{mutex_};
  if (!version_prefix_.empty()) return version_prefix_;
  auto pong = send_unversioned(
      {.target = "/_ping", .io_timeout = std::min(timeout_, net::default_io_timeout), .stop = stop});
  if (!pong.ok()) {
    fail(ErrorCode::engine_error,
         "the engine answered " + std::to_string(pong.status) + ": " + error_text_of(pong),
         transport_.advise());
  }
  is_podman_ = pong.headers.contains("libpod-api-version");
  const auto& offered = pong.headers["api-version"];
  const auto minor = offered.starts_with("1.") ? parse_integer<int>(offered.substr(2)) : std::nullopt;
  if (!minor || *minor < oldest_version) {
    fail(ErrorCode::engine_error,
         transport_.address + " speaks Docker API " + in_quotes(printable(offered)) +
             ", and 1.41 or later is needed",
         "use Docker 20.10 or later, or Podman 4.3 or later");
  }
  return version_prefix_ = "/v1." + std::to_string(std::min(*minor, newest_version));
}

net::Response Api::send(net::Request request) {
  const auto prefix = version_prefix(request.stop);
  // Podman's own routes go by its version, not by Docker's.
  request.target.insert(0, request.target.starts_with("/libpod/") ? "/v4.0.0" : prefix);
  request.io_timeout =
      request.io_timeout == net::default_io_timeout ? timeout_ : std::max(request.io_timeout, timeout_);
  auto response = send_unversioned(request);
  // Podman fails these when a container ends or goes while it looks at it.
  const bool can_repeat =
      is_podman_ && (request.method == "GET" || request.method == "DELETE") && !request.sink;
  if (!can_repeat || response.status != 500) return response;
  poll_until(Deadline{std::chrono::seconds{2}},
             [&] { return (response = send_unversioned(request)).status != 500; });
  return response;
}

net::Response Api::call(net::Request request) {
  auto response = send(std::move(request));
  if (!response.ok()) fail_with(response);
  return response;
}

std::string error_text_of(const net::Response& response) {
  const auto json = wire::Json::parse(response.body.substr(0, 16 * KiB), nullptr, false);
  const bool has_message = json.contains("message") && json["message"].is_string();
  return printable(trim(has_message ? json["message"].get<std::string>() : response.body.substr(0, 200)));
}

void fail_with(const net::Response& response) {
  fail(ErrorCode::engine_error,
       "the engine answered " + std::to_string(response.status) + ": " + error_text_of(response),
       response.status == 400 ? "correct the option that it names" : engine_hint);
}

}  // namespace sandboxctl::backend::docker
