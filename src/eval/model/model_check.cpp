#include "eval/model/model_check.h"

#include "base/alarm.h"
#include "eval/model/messages.h"
#include "gateway/upstreams.h"
#include "policy/inference.h"
#include "wire/url.h"

namespace sandboxctl::eval {
namespace {

policy::Answer get_from_model(const policy::Inference& inference, const std::string& target,
                              bool is_anthropic, const std::stop_token& stop) try {
  policy::Request request{"GET", net::locate({.host = policy::inference_host}, target)};
  request.headers.set("user-agent", "sandboxctl");
  if (is_anthropic) request.headers.set("anthropic-version", "2023-06-01");
  auto permit = policy::InferenceRoute{inference, {}}.route(std::move(request));
  if (const auto& secret = inference.credential.secret)
    permit.request.headers.set(permit.secret_header,
                               gateway::secret_header_value(secret->value(), permit.secret_header));
  return gateway::send(net::host_network(), inference, permit.request, {}, stop);
} catch (const net::TransportError& error) {
  throw_if_cancelled(stop);
  fail(ErrorCode::io_error,
       "cannot reach the model at " + inference.url.text() + ": " + printable(error.what()),
       "check that address, and this machine's network");
}

std::vector<std::string> models_in(const policy::Answer& answer) {
  std::vector<std::string> names;
  auto json = parse_or_null(answer.body);
  if (answer.status != 200 || !json.is_object()) return names;
  for (const auto& entry : json["data"]) {
    if (entry.contains("id") && entry["id"].is_string()) names.push_back(entry["id"]);
  }
  return names;
}

}  // namespace

void require_model(const policy::Inference& inference, const std::string& model,
                   const std::stop_token& stop) {
  const auto& credential = inference.credential;
  const auto& asked = inference.model.empty() ? model : inference.model;
  const bool is_anthropic = contains(inference.url.site.host, "anthropic") || contains(asked, "claude") ||
                            credential.headers.front() == "x-api-key";
  const auto list =
      get_from_model(inference, is_anthropic ? "/v1/models?limit=1000" : "/v1/models", is_anthropic, stop);
  // A subscription's token may be good for messages alone.
  const bool is_key = credential.secret && !credential.secret->source.login &&
                      (!is_anthropic || credential.headers.back() == "x-api-key");
  if (list.status == 401 && is_key)
    fail(ErrorCode::permission_denied,
         inference.url.text() + " refuses the key in " + credential.secret->describe(), "give a valid one");
  // An agent may take a provider before the name and options after it, or a part of a name as an alias.
  auto name = asked.substr(asked.find('/') + 1);
  name.resize(std::min(name.find('['), name.size()));
  auto known = models_in(list);
  if (known.empty() || std::ranges::any_of(known, [&](const auto& one) { return contains(one, name); }))
    return;
  // Anthropic's aliases are not in its list.
  if (is_anthropic && !contains(name, "/") &&
      get_from_model(inference, "/v1/models/" + wire::percent_encode(name), true, stop).status == 200)
    return;
  std::ranges::sort(known, {}, [&](const std::string& one) { return edit_distance(name, one); });
  known.resize(std::min<std::size_t>(known.size(), 5));
  fail(ErrorCode::not_found, inference.url.text() + " has no model " + in_quotes(printable(asked)),
       printable("the nearest that it has are " + join(known, ", ")));
}

}  // namespace sandboxctl::eval
