#include "serve/envd.h"

#include <boost/algorithm/hex.hpp>

#include "base/sha256.h"
#include "base/utc.h"
#include "serve/decoded_body.h"
#include "serve/form.h"
#include "serve/launch.h"
#include "serve/ports.h"
#include "wire/connect.h"

namespace sandboxctl::serve {
namespace {

namespace connect = wire::connect;

bool is_method(std::string_view path) {
  return path.starts_with("/process.Process/") || path.starts_with("/filesystem.Filesystem/");
}

bool is_stream(const Call& call) {
  return lower_case(call.header("content-type")).starts_with("application/connect+");
}

// Connect has names for errors, and puts that of a stream into its last envelope.
Reply connect_error(const Call& call, const Error& error) {
  static const std::map<int, std::string> names{
      {400, "invalid_argument"},   {401, "unauthenticated"},     {403, "permission_denied"},
      {404, "not_found"},          {409, "failed_precondition"}, {413, "invalid_argument"},
      {429, "resource_exhausted"}, {502, "unavailable"},         {507, "resource_exhausted"}};
  auto reply = error_reply(error);
  Json json{{"code", names.contains(reply.status) ? names.at(reply.status) : "internal"},
            {"message", message_of(error)}};
  if (error.code() == ErrorCode::name_in_use) json["code"] = "already_exists";
  if (is_stream(call))
    return {200, envelope(connect::Flag::last, wire::dump({{"error", json}})), connect::stream_type};
  reply.body = wire::dump(json);
  return reply;
}

std::string guest_target(const std::string& path, const GuestContext& context, wire::Query more = {}) {
  more.insert({{"user", context.user}, {"folder", context.folder}});
  return wire::make_target("/v1/envd" + path, more);
}

// Gives zero until the first envelope is complete.
std::size_t size_of_first(std::string_view envelopes) {
  if (envelopes.size() < connect::header_size) return 0;
  const auto size = connect::message_size(envelopes);
  if (size > limits::message_bytes)
    fail(ErrorCode::limit_exceeded, "the message is over " + format_size(limits::message_bytes),
         "send less at once");
  return envelopes.size() < connect::header_size + size ? 0 : connect::header_size + size;
}

/// Reads the messages of a client's stream.
class MessageReader {
 public:
  explicit MessageReader(Call& call) : call_(call) {}

  Task<std::optional<std::string>> next() {
    while (size_of_first(unread_) == 0) {
      const auto piece = co_await call_.read_body();
      if (piece.empty() && unread_.empty()) co_return std::nullopt;
      if (piece.empty()) fail(ErrorCode::invalid_argument, "the stream ends within a message");
      unread_ += piece;
    }
    if (unread_.front() != static_cast<char>(connect::Flag::message))
      fail(ErrorCode::unsupported, "the message is compressed", "send it as it is");
    auto message = unread_.substr(connect::header_size, connect::message_size(unread_));
    unread_.erase(0, size_of_first(unread_));
    co_return message;
  }

 private:
  Call& call_;
  std::string unread_;
};

Task<> stream_input(Call& call, const GuestContext& context) {
  MessageReader reader{call};
  Json request = Json::object();
  while (true) {
    const auto text = co_await reader.next();
    if (!text) break;
    const auto message = wire::parse_json(*text, ErrorCode::invalid_argument);
    auto fields = fields_of(message);
    if (fields.object("start").has("process")) request["process"] = message.at("start").at("process");
    if (!fields.object("data").has("input")) continue;
    request["input"] = message.at("data").at("input");
    GuestCall send{context.guest, "POST", guest_target("/process.Process/SendInput", context)};
    co_await async::within(limits::idle_connection, send.send(wire::dump(request)));
    co_await send.read_json();
  }
  Reply done{200, envelope(connect::Flag::message, "{}") + envelope(connect::Flag::last, "{}"),
             connect::stream_type};
  co_await call.send(std::move(done));
}

Task<std::string> read_message(Call& call) {
  if (!is_stream(call)) co_return co_await call.read_whole_body(limits::message_bytes);
  MessageReader reader{call};
  const auto first = co_await reader.next();
  const auto second = co_await reader.next();
  if (!first || second) fail(ErrorCode::invalid_argument, "the method takes one message");
  co_return *first;
}

std::string with_defaults(const std::string& message, const GuestContext& context) {
  auto json = wire::parse_json(message, ErrorCode::invalid_argument);
  fields_of(json).require("process");
  json["defaults"] = {{"cwd", context.cwd}, {"envs", context.env}};
  return wire::dump(json);
}

// The guest chooses the bytes, but not what a browser takes them for.
Task<> relay_reply(Call& call, GuestCall& guest, std::string body, std::string type) {
  co_await guest.send(std::move(body));
  net::Head reply{.status = 200, .headers = guarding_headers(type)};
  co_await call.relay(std::move(reply), guest.exchange());
}

// Only whole envelopes are passed on, so that a last one can tell the client why its stream has broken.
Task<> relay_stream(Call& call, GuestCall& guest, std::string body) {
  co_await guest.send(std::move(body));
  call.has_begun_reply = true;
  net::Head reply{.status = 200, .headers = guarding_headers(connect::stream_type)};
  co_await call.exchange.write_head(reply, "");
  std::string unsent;
  for (bool has_ended = false; !has_ended;) {
    try {
      const auto piece = co_await guest.exchange().read_body();
      has_ended = piece.empty();
      unsent += piece;
    } catch (const net::TransportError&) {
      has_ended = true;
      unsent =
          connect_error(call, {ErrorCode::sandbox_dead,
                               "the sandbox was killed or reached its end of life, or was rolled back", ""})
              .body;
    }
    std::size_t whole = 0;
    while (const auto size = size_of_first(std::string_view{unsent}.substr(whole))) whole += size;
    co_await call.exchange.write_body(std::string_view{unsent}.substr(0, whole));
    unsent.erase(0, whole);
    unsent.shrink_to_fit();
  }
  co_await call.exchange.end(reply.headers);
}

Task<> check_health(Call& call, std::shared_ptr<Guest> guest) {
  GuestCall health{std::move(guest), "GET", "/v1/health"};
  co_await async::within(limits::silence, health.send());
  co_await health.read_json();
  co_await call.send(empty_reply());
}

Task<> download_file(Call& call, GuestContext context) {
  co_await call.read_whole_body(0);
  const wire::Query query{{"path", call.parameter("path")}};
  GuestCall guest{context.guest, "GET", guest_target("/files", context, query)};
  co_await async::race(relay_reply(call, guest, "", "application/octet-stream"), call.until_client_leaves());
}

std::string upload_options(const Call& call) {
  constexpr std::string_view prefix = "x-metadata-";
  Labels metadata;
  for (const auto& [name, value] : call.head.headers.all) {
    if (const auto lower = lower_case(name); lower.starts_with(prefix))
      metadata[lower.substr(prefix.size())] = value;
  }
  auto options = wire::dump({{"metadata", metadata}});
  if (options.size() > limits::metadata_bytes)
    fail(ErrorCode::limit_exceeded, "the metadata is over " + format_size(limits::metadata_bytes),
         "store less");
  return options;
}

template <typename Body>
Task<Json> upload_file(const GuestContext& context, wire::Query query, Body& body) {
  GuestCall guest{context.guest, "PUT", guest_target("/files", context, query)};
  const BodySource source = [&body] { return body.read_body(); };
  co_await guest.send_stream(source);
  co_return co_await async::within(limits::silence, guest.read_json());
}

Task<> upload_files(Call& call, GuestContext context) {
  wire::Query query{{"path", call.parameter("path")}, {"options", upload_options(call)}};
  const auto type = call.header("content-type");
  DecodedBody body{call};
  auto written = Json::array();
  if (lower_case(type).starts_with("multipart/")) {
    FormReader form{[&body] { return body.read_body(); }, type};
    for (auto name = co_await form.next_file(); name; name = co_await form.next_file()) {
      const bool has_path = !call.parameter("path").empty();
      if (written.size() >= (has_path ? 1 : limits::files_in_form))
        fail(ErrorCode::limit_exceeded, "the form has too many files",
             "send one with a path, or up to " + std::to_string(limits::files_in_form));
      if (!has_path) query["path"] = *name;
      auto one = co_await upload_file(context, query, form);
      written.push_back(std::move(one));
    }
    co_await gateway::read_whole(body, limits::form_head_bytes);
  } else {
    auto one = co_await upload_file(context, query, body);
    written.push_back(std::move(one));
  }
  if (written.empty()) fail(ErrorCode::invalid_argument, "the form has no part named 'file'", "name it so");
  co_await call.send(json_reply(written));
}

bool is_signed_for(const Call& call, const SandboxRecord& record) {
  std::vector<std::string> parts{call.parameter("path"), call.head.method == "GET" ? "read" : "write",
                                 call.parameter("username"), record.envd_token};
  if (call.target.query.contains("signature_expiration"))
    parts.push_back(call.parameter("signature_expiration"));
  const auto encoded = to_base64(boost::algorithm::unhex(sha256_hex(join(parts, ":"))));
  return is_same_secret(call.parameter("signature"), "v1_" + encoded.substr(0, encoded.find('=')));
}

ServedPointer authenticate(Server& server, const Call& call, const std::string& id) {
  auto named = server.sandboxes.with_id(id);
  if (!named && !id.empty()) fail_as_not_running();
  if (named && is_same_secret(call.header("x-access-token"), named->record.envd_token)) return named;
  if (call.target.path == "/files" && call.target.query.contains("signature")) {
    for (const auto& box : named ? std::vector{named} : server.sandboxes.all()) {
      if (!is_signed_for(call, box->record)) continue;
      if (call.number("signature_expiration", INT64_MIN).value_or(INT64_MAX) >= unix_milliseconds() / 1000)
        return box;
      fail(ErrorCode::unauthorized, "signature is already expired");
    }
  }
  fail(ErrorCode::unauthorized, "the sandbox's token or the signature is missing or wrong",
       "send the token as X-Access-Token");
}

GuestContext context_for(const Settings& settings, const Call& call, const Served& box) {
  const auto& blueprint = box.record.blueprint;
  auto user = call.parameter("username");
  if (const auto login = call.header("authorization");
      login.starts_with("Basic ") && is_method(call.target.path)) {
    const auto decoded = from_base64(login.substr(login.find(' ') + 1)).value_or("");
    user = decoded.substr(0, decoded.find(':'));
  }
  if (user.empty()) user = options_of(settings, blueprint).user;
  return {box.guest, user, blueprint.workdir.empty() ? folder_of(settings.spec) : "", blueprint.workdir,
          blueprint.env};
}

Task<> route_to_guest(const Settings& settings, Call& call, const Served& box) {
  const auto& path = call.target.path;
  const auto route = call.head.method + " " + path;
  if (route == "GET /health") return check_health(call, box.guest);
  if (route == "GET /files") return download_file(call, context_for(settings, call, box));
  if (route == "POST /files") return upload_files(call, context_for(settings, call, box));
  if (call.head.method == "POST" && is_method(path))
    return relay_method(call, context_for(settings, call, box), path);
  fail(ErrorCode::unsupported, "a sandbox has no route " + route.substr(0, 200) + " here");
}

}  // namespace

Task<> relay_method(Call& call, GuestContext context, std::string path) {
  const auto type = lower_case(call.header("content-type"));
  if (!type.starts_with("application/json") && !type.starts_with(connect::stream_type))
    fail(ErrorCode::unsupported, "this server speaks Connect only in JSON",
         "send application/json or application/connect+json");
  if (path == "/process.Process/StreamInput") co_return co_await stream_input(call, context);
  auto message = co_await read_message(call);
  if (path == "/process.Process/Start") message = with_defaults(message, context);
  const wire::Query query{{"timeout_ms", call.header("connect-timeout-ms")}};
  GuestCall guest{context.guest, "POST", guest_target(path, context, query)};
  auto relay = is_stream(call) ? relay_stream(call, guest, std::move(message))
                               : relay_reply(call, guest, std::move(message), "application/json");
  co_await async::race(std::move(relay), call.until_client_leaves());
}

Task<Reply> serve_envd(Server& server, Call& call, std::string id) {
  try {
    const auto box = authenticate(server, call, id);
    server.admit(call, box->record.key);
    const std::function route = [&] { return route_to_guest(*server.settings, call, *box); };
    co_await use_sandbox(server, box, call.target.path != "/health", route);
  } catch (const Error& error) {
    if (call.has_begun_reply || !is_method(call.target.path)) throw;
    co_return connect_error(call, error);
  }
  co_return Reply{};
}

}  // namespace sandboxctl::serve
