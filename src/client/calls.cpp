#include "base/socket.h"
#include "base/text.h"
#include "client/client.h"
#include "wire/json.h"
#include "wire/url.h"

namespace sandboxctl::client {

ProcessInfo Client::spawn(const wire::CommandRequest& request) {
  const auto body = encode(request, wire::Delivery::background);
  return wire::decode_process(call({.method = "POST", .target = "/v1/processes", .body = body}).body);
}

std::vector<ProcessInfo> Client::processes() {
  return wire::decode_processes(call({.target = "/v1/processes"}).body);
}

void Client::end_all_processes() { call({.method = "DELETE", .target = "/v1/processes"}); }

void Client::set_paused(bool is_paused) {
  call({.method = is_paused ? "POST" : "DELETE", .target = "/v1/pause"});
}

void Client::set_ttl_left(std::optional<std::chrono::milliseconds> left) {
  call({.method = "PUT", .target = "/v1/ttl", .body = wire::encode_time_left(left)});
}

std::vector<std::string> Client::sessions() {
  return wire::decode_session_names(call({.target = "/v1/sessions"}).body);
}

std::string Client::session_state(const std::string& session) {
  return call({.target = "/v1/sessions/" + session + "/state"}).body;
}

void Client::restore_session(const std::string& session, std::string_view state) {
  call({.method = "PUT",
        .target = "/v1/sessions/" + session + "/state",
        .body = state,
        .content_type = "application/octet-stream"});
}

void Client::close_session(const std::string& session) {
  call({.method = "DELETE", .target = "/v1/sessions/" + session});
}

wire::Settings Client::settings() { return wire::decode_settings(call({.target = "/v1/settings"}).body); }

void Client::set_settings(const wire::Settings& settings) {
  call({.method = "PUT", .target = "/v1/settings", .body = encode(settings)});
}

wire::Enforcement Client::apply_policy(const wire::GuestPolicy& policy, const std::stop_token& stop) {
  return wire::decode_enforcement(
      call({.method = "PUT", .target = "/v1/guard", .body = encode(policy), .stop = stop}).body);
}

DiskUsage Client::disk_usage(const std::vector<std::string>& folders, const std::stop_token& stop) {
  // The sandbox picks these numbers, and the bound leaves room to add many of them.
  constexpr std::int64_t max_bytes = INT64_MAX / 1024;
  const auto target = wire::make_target("/v1/disk", {{"paths", join(folders, ":")}});
  const auto json = wire::parse_json(call({.target = target, .stop = stop}).body, ErrorCode::protocol_error);
  wire::Fields fields{json, ErrorCode::protocol_error};
  return {static_cast<std::uint64_t>(fields.integer("bytes", 0, max_bytes)),
          static_cast<std::uint64_t>(fields.integer("whole_disk", 0, max_bytes))};
}

wire::Health Client::claim(const wire::Lifetime& lifetime, const std::stop_token& stop) {
  return wire::decode_health(
      call({.method = "POST", .target = "/v1/claim", .body = encode(lifetime), .stop = stop}).body);
}

void Client::end_lease() { call({.method = "DELETE", .target = "/v1/lease"}); }

void Client::replace_builder(const std::string& config, const std::stop_token& stop) {
  call({.method = "POST", .target = "/v1/successor", .body = config, .stop = stop});
}

UniqueFd Client::open_egress_events(const std::stop_token& stop) {
  return open_gateway_connection("/v1/gateway/news", stop);
}

UniqueFd Client::accept_egress_client(std::uint64_t number, const std::stop_token& stop) {
  return open_gateway_connection(
      "/v1/gateway/client" + (number == 0 ? "" : "?number=" + std::to_string(number)), stop);
}

UniqueFd Client::open_gateway_connection(const std::string& target, const std::stop_token& stop) {
  auto socket = call({.target = target, .upgrade = wire::gateway_protocol, .stop = stop}).upgraded;
  if (!socket || send_some(socket.get(), "\n") != 1)
    fail(ErrorCode::sandbox_dead, "the sandbox does not take the gateway");
  return socket;
}

}  // namespace sandboxctl::client
