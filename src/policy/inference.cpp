#include "policy/inference.h"

#include <fcntl.h>

#include "base/folder.h"
#include "policy/limits.h"
#include "wire/json.h"

namespace sandboxctl::policy {
namespace {

// Others choose an organisation or a project, or reach a proxy in front of the model.
bool passes_to_model(const net::Header& header) {
  constexpr auto names =
      "accept content-type user-agent anthropic-version anthropic-beta openai-beta originator session-id "
      "session_id "
      "x-app x-claude-code-session-id";
  const auto name = lower_case(header.name);
  return is_among(name, names) || name.starts_with("x-codex-");
}

// A base such as /v1 or /v1beta/openai names its own version.
std::string model_path(const Inference& inference, const std::string& path) {
  const auto prefix = inference.url.prefix();
  const auto is_version = [](std::string_view part) {
    return part.size() > 1 && part[0] == 'v' && part[1] >= '0' && part[1] <= '9';
  };
  return prefix +
         path.substr(inference.strips_version || std::ranges::any_of(split(prefix, '/'), is_version) ? 3 : 0);
}

// `object` is valid JSON, without its braces. No tree is built, so neither depth nor width needs a limit.
template <typename Visitor>
void for_each_member(std::string_view object, Visitor visit) {
  std::size_t start = 0;
  std::size_t colon = 0;
  int depth = 0;
  for (std::size_t at = 0; at <= object.size(); ++at) {
    const char letter = at < object.size() ? object[at] : ',';
    if (letter == '"') {
      while (object[++at] != '"') at += object[at] == '\\' ? 1 : 0;
    }
    if (letter == '{' || letter == '[') ++depth;
    if (letter == '}' || letter == ']') --depth;
    if (depth == 0 && letter == ':') colon = at;
    if (depth > 0 || letter != ',') continue;
    if (colon > start) visit(object.substr(start, colon - start), object.substr(start, at - start));
    start = at + 1;
  }
}

bool is_json_object(std::string_view body) {
  return body.starts_with('{') && !contains(body, {"\0", 1}) && wire::Json::accept(body);
}

}  // namespace

std::string with_model(std::string_view body, const std::string& model) {
  body = trim(body);
  if (!is_json_object(body)) fail(ErrorCode::invalid_argument, "the body is not a JSON object");
  auto rewritten = R"({"model":)" + wire::dump(model);
  for_each_member(body.substr(1, body.size() - 2), [&](std::string_view key, std::string_view member) {
    // Servers written in Go ignore case, and routers fall back on `models`.
    const auto name = lower_case(wire::Json::parse(key).get<std::string>());
    if (name != "model" && name != "models") rewritten.append(",").append(member);
  });
  return rewritten += '}';
}

bool ask_for_usage(std::string& body) {
  const auto object = trim(body);
  if (!is_json_object(object)) return false;
  std::string rewritten = R"({"stream_options":{"include_usage":true})";
  bool is_stream = false;
  bool has_asked = false;
  for_each_member(object.substr(1, object.size() - 2), [&](std::string_view key, std::string_view member) {
    const auto name = wire::Json::parse(key).get<std::string>();
    const auto value = trim(member.substr(key.size() + 1));
    if (name == "stream") is_stream = value == "true";
    if (name != "stream_options") {
      rewritten.append(",").append(member);
    } else if (value.starts_with('{') && value.size() < KiB) {
      has_asked = wire::Json::parse(value)["include_usage"] == true;
    }
  });
  if (!is_stream || has_asked) return false;
  body = rewritten + '}';
  return true;
}

Permit InferenceRoute::route(Request request) {
  // Only this status makes a client fall back on HTTP at once, where each request is counted and scrubbed.
  if (request.method == websocket_method)
    return {.rule = inference_rule,
            .answer = Answer{426, R"({"error":{"message":"sandboxctl: use HTTP for the model"}})"}};
  // Vercel's SDK takes the base URL to end in the version.
  if (!request.url.path.starts_with("/v1/")) request.url.path.insert(0, "/v1");
  const Rule asks{
      .methods = {"POST"},
      .paths = {"/v1/chat/completions", "/v1/completions", "/v1/responses", "/v1/responses/compact",
                "/v1/embeddings", "/v1/messages", "/v1/messages/count_tokens"}};
  const Rule lists{.methods = {"GET"}, .paths = {"/v1/models", "/v1/models/*"}};
  if (!asks.allows(request) && !lists.allows(request)) {
    deny("inference.local serves only POST " + join(asks.paths, ", ") + " and GET /v1/models",
         "for the rest of that API, name it under 'services'");
  }
  auto& headers = request.headers;
  const auto& secret_headers = inference_.credential.headers;
  const bool is_anthropic =
      headers.count("anthropic-version") > 0 || request.url.path.starts_with("/v1/messages");
  Permit permit{.rule = inference_rule,
                .upstream = &inference_,
                .secret_header = is_anthropic ? secret_headers.back() : secret_headers.front()};
  if (request.method == "POST") {
    if (headers.count("content-encoding") > 0) deny("inference.local takes no compressed body");
    permit.inspect = [this](Permit& self, Inspection& inspection) {
      self.body = inspection.read_all(limits::inference_body);
      if (!inference_.model.empty()) self.body = with_model(self.body, inference_.model);
    };
    if (inference_.max_requests) permit.condition = "while the budget lasts";
    permit.max_body = permit.inspected_bytes = limits::inference_body;
    permit.reports_usage = !request.url.path.ends_with("/count_tokens");
    if (permit.reports_usage) permit.charge = [this] { charge(); };
    headers.set("content-type", "application/json");
  }
  std::erase_if(headers.all, std::not_fn(passes_to_model));
  // Some servers read the model from the query too. Anthropic's clients send only this one.
  request.url = {inference_.url.site, model_path(inference_, request.url.path),
                 request.method == "GET" || request.url.query == "?beta=true" ? request.url.query : ""};
  permit.request = std::move(request);
  return permit;
}

// The file has one byte for each request.
void InferenceRoute::charge() {
  if (!inference_.max_requests || request_count_.empty()) return;
  const std::scoped_lock lock{mutex_};
  const auto request_count = open_file(request_count_, O_WRONLY | O_APPEND | O_CREAT, 0600);
  if (std::cmp_greater_equal(status_of(request_count.get()).st_size, *inference_.max_requests)) {
    deny("the budget of " + std::to_string(*inference_.max_requests) + " requests is used up",
         "raise inference.max_requests");
  }
  write_all(request_count.get(), ".", "to the count of requests");
}

}  // namespace sandboxctl::policy
