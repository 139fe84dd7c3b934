// The settings, and each session's saved state. No commit holds them. A fork is given both.
#include "api/routes.h"
#include "api/worker_call.h"

namespace sandboxctl::server {
namespace {

const std::string& session_name(const Request& request) {
  wire::validate_name(request.argument, "session name");
  return request.argument;
}

void list_sessions(Runner& runner, const Request& /*request*/, Exchange& exchange) {
  exchange.reply(wire::encode_session_names(runner.session_names()));
}

void close_session(Runner& runner, const Request& request, Exchange& exchange) {
  runner.close_session(session_name(request));
  exchange.reply();
}

void read_state(Runner& runner, const Request& request, Exchange& exchange) {
  const auto state = runner.session_state(session_name(request));
  exchange.begin_stream(bytes_type);
  exchange.send(state);
  exchange.end_stream();
}

void write_state(Runner& runner, const Request& request, Exchange& exchange) {
  runner.restore_session(session_name(request), request.body);
  exchange.reply();
}

void read_settings(Runner& runner, const Request& /*request*/, Exchange& exchange) {
  exchange.reply(wire::encode(runner.context().settings()));
}

void write_settings(Runner& runner, const Request& request, Exchange& exchange) {
  runner.configure(wire::decode_settings(request.body));
  exchange.reply();
}

}  // namespace

std::vector<Endpoint> session_routes(Services& services) {
  const auto at_once = [&runner = services.runner](auto* handle) {
    return [&runner, handle](Request& request, Exchange& exchange) {
      handle(runner, request, exchange);
      return nullptr;
    };
  };
  return {{"GET", "/v1/sessions", at_once(list_sessions)},
          {"DELETE", "/v1/sessions/*", at_once(close_session)},
          {"GET", "/v1/sessions/*/state", at_once(read_state)},
          {"PUT", "/v1/sessions/*/state", at_once(write_state)},
          {"GET", "/v1/settings", at_once(read_settings)},
          {"PUT", "/v1/settings", at_once(write_settings)}};
}

}  // namespace sandboxctl::server
