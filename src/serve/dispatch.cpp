// This file finds out where a request goes, and whether it may.
#include "base/error.h"
#include "base/ip_address.h"
#include "base/rollback.h"
#include "net/url.h"
#include "serve/envd.h"
#include "serve/launch.h"
#include "serve/ports.h"

namespace sandboxctl::serve {
namespace {

// It reads `PORT-ID.DOMAIN`.
std::optional<Destination> destination_in_host(const Settings& settings, const std::string& host) {
  const auto dash = host.find('-');
  const auto dot = host.find('.');
  if (dash > dot || dot == std::string::npos || host.substr(dot + 1) != settings.domain) return std::nullopt;
  const auto port = parse_integer<std::uint16_t>(host.substr(0, dash));
  if (!port) return std::nullopt;
  return Destination{host.substr(dash + 1, dot - dash - 1), *port};
}

std::optional<Destination> destination_in_headers(const Call& call) {
  const auto id = call.header("e2b-sandbox-id");
  if (id.empty()) return std::nullopt;
  const auto port = call.header("e2b-sandbox-port");
  const auto number = port.empty() ? envd_port : parse_integer<std::uint16_t>(port);
  if (!number) fail(ErrorCode::invalid_argument, "the header E2b-Sandbox-Port is not a port");
  return Destination{id, *number};
}

// Another name may be a stranger's, which a browser has been made to resolve to this machine.
void require_own_host(const Settings& settings, const std::string& host) {
  const auto& domain = settings.domain;
  if (host == domain || host == "api." + domain || host == "sandbox." + domain || host == "localhost" ||
      parse_address(host))
    return;
  fail(ErrorCode::permission_denied, "this server does not answer to the name " + in_quotes(host),
       "start it with that --domain");
}

void refuse_foreign_page(const Call& call) {
  if (call.head.headers.count("origin") == 0 || lower_case(call.header("origin")) == call.origin()) return;
  fail(ErrorCode::permission_denied, "a page of another origin may not call this server");
}

void authorise(Server& server, Call& call, Audience audience) {
  if (audience == Audience::anyone) return;
  call.key = server.settings->key_with(call.header("x-api-key"));
  if (call.key == nullptr)
    fail(ErrorCode::unauthorized, "the key is missing or wrong",
         "send the one that 'sandboxctl serve' has printed, as X-API-KEY");
  if (audience == Audience::operators && !call.key->is_operator)
    fail(ErrorCode::permission_denied, "only the operator may do this", "send the key in operator.key");
  if (audience == Audience::clients && call.key->is_operator)
    fail(ErrorCode::permission_denied, "the operator's key has no sandboxes",
         "send the key that E2B_API_KEY has");
  server.admit(call, call.key->name);
}

std::vector<std::string> arguments_of(std::string_view pattern, std::string_view path) {
  const auto wanted = split(pattern, '/');
  const auto given = split(path, '/');
  std::vector<std::string> arguments;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (wanted[index] == "*") arguments.push_back(wire::percent_decode(given[index]));
  }
  return arguments;
}

const std::vector<Route>& all_routes() {
  static const auto routes = [] {
    std::vector<Route> all;
    for (const auto group : {sandbox_routes, template_routes, own_routes, page_routes})
      std::ranges::copy(group(), std::back_inserter(all));
    return all;
  }();
  return routes;
}

Task<Reply> serve_route(Server& server, Call& call) {
  std::vector<std::string> methods;
  for (const auto& route : all_routes()) {
    if (!wire::match_route(route.pattern, call.target.path)) continue;
    methods.emplace_back(route.method);
    if (route.method != call.head.method) continue;
    call.pattern = route.pattern;
    authorise(server, call, route.audience);
    call.arguments = arguments_of(route.pattern, call.target.path);
    co_return co_await route.handle(server, call);
  }
  if (methods.empty()) {
    authorise(server, call, Audience::both);
    fail(ErrorCode::unsupported,
         "this server has no route " + call.head.method + " " + call.target.path.substr(0, 200),
         "it has those that E2B's SDKs use for sandboxes, snapshots and builds");
  }
  auto reply = json_reply({{"code", 405}, {"message", "the route has no method " + call.head.method}}, 405);
  reply.headers.set("allow", join(methods, ", "));
  co_return reply;
}

Task<Reply> find_handler(Server& server, Call& call) {
  const auto& settings = *server.settings;
  if (!call.is_tls && !settings.is_on_loopback)
    fail(ErrorCode::permission_denied, "this server speaks only TLS", "use https://");
  const auto host = net::parse_site(call.header("host"), call.is_tls).host;
  auto destination = destination_in_host(settings, host);
  // The pages of a sandbox have its port's own origin, and may call that port.
  if (destination && destination->port != envd_port) return serve_port(server, call, *destination);
  if (!destination) require_own_host(settings, host);
  refuse_foreign_page(call);
  if (!destination) destination = destination_in_headers(call);
  if (destination && destination->port != envd_port) return serve_port(server, call, *destination);
  call.target = wire::parse_target(call.head.target);
  if (destination || call.target.path == "/files")
    return serve_envd(server, call, destination ? destination->id : "");
  return serve_route(server, call);
}

}  // namespace

void Server::admit(Call& call, const std::string& key) {
  auto& count = open_calls[key];
  if (count >= limits::open_requests_of_key)
    fail(ErrorCode::resource_exhausted, "this key has " + std::to_string(count) + " requests open",
         "close some");
  ++count;
  call.share = std::make_shared<Rollback>([&count] { --count; });
}

Task<> dispatch(Server& server, Call& call) {
  Reply reply;
  try {
    reply = co_await find_handler(server, call);
  } catch (const net::TransportError& error) {
    if (call.has_begun_reply) throw;
    reply =
        error_reply({ErrorCode::protocol_error, std::string{"a connection has failed: "} + error.what(), ""});
  } catch (const std::exception&) {
    if (call.has_begun_reply) throw;
    reply = error_reply(current_error());
  }
  if (reply.status == 500)
    server.settings->context->emit(EventLevel::warning,
                                   call.head.method + " " + std::string{call.pattern} +
                                       (call.key == nullptr ? "" : " of the key " + call.key->name) +
                                       " has failed: " + reply.body);
  if (reply.status != 0) co_await call.send(std::move(reply));
}

}  // namespace sandboxctl::serve
