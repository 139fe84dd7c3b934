#include "eval/bridge/request.h"

#include "base/text.h"
#include "eval/agent/agent.h"
#include "eval/limits.h"
#include "wire/requests.h"

namespace sandboxctl::eval {
namespace {

std::string read_digest(wire::Fields& fields, const std::string& key) {
  auto digest = fields.text(key);
  if (!fields.has(key) || (digest.starts_with("sha256:") && digest.size() == 71 &&
                           digest.find_first_not_of("0123456789abcdef", 7) == std::string::npos))
    return digest;
  fail(ErrorCode::invalid_argument, in_quotes(key) + " is not a digest",
       "give the one that POST /v1/uploads answered with");
}

}  // namespace

wire::Json parse_body(std::string_view body) {
  auto json = wire::parse_json(body, ErrorCode::invalid_argument);
  const wire::Fields fields{json, ErrorCode::invalid_argument};
  for (const auto& key : fields.keys()) {
    if (fields.is_null(key))
      fail(ErrorCode::invalid_argument, in_quotes(key.substr(0, 80)) + " is null", "leave it out");
  }
  return json;
}

EvalOptions EvalRequest::to_options() const {
  return {.candidate = candidate,
          .attempts = attempts,
          .retries = retries,
          .timeout_multiplier = timeout_multiplier,
          .agents = agents,
          .models = models,
          .max_tokens = max_tokens,
          .max_cost = max_cost};
}

std::size_t EvalRequest::count_trials() const {
  return tasks.size() * attempts * choose_agents(to_options()).size();
}

std::string encode(const EvalRequest& request) {
  wire::Json json{{"attempts", request.attempts},
                  {"retries", request.retries},
                  {"timeout_multiplier", request.timeout_multiplier}};
  if (!request.request_id.empty()) json["request_id"] = request.request_id;
  if (!request.tasks.empty()) json["tasks"] = request.tasks;
  if (!request.uploaded_tasks.empty()) json["uploaded_tasks"] = request.uploaded_tasks;
  if (!request.candidate.empty()) json["candidate"] = request.candidate;
  if (!request.agents.empty()) json["agents"] = request.agents;
  if (!request.models.empty()) json["models"] = request.models;
  if (request.max_tokens) json["max_tokens"] = *request.max_tokens;
  if (request.max_cost) json["max_cost"] = *request.max_cost;
  return wire::dump(json);
}

EvalRequest decode_request(std::string_view body) {
  const auto json = parse_body(body);
  wire::Fields fields{json, ErrorCode::invalid_argument};
  EvalRequest request{fields.text("request_id"), fields.texts("tasks"), read_digest(fields, "candidate"),
                      read_digest(fields, "uploaded_tasks")};
  request.attempts = std::max<std::size_t>(fields.integer("attempts", 1, limits::attempts), 1);
  request.retries = fields.integer("retries", 0, limits::retries);
  if (const auto given = fields.number("timeout_multiplier"); fields.has("timeout_multiplier"))
    request.timeout_multiplier = given;
  request.agents = fields.texts("agents");
  request.models = fields.texts("models");
  if (const auto given = fields.integer("max_tokens", 1, limits::tokens); fields.has("max_tokens"))
    request.max_tokens = given;
  if (const auto given = fields.number("max_cost"); fields.has("max_cost")) request.max_cost = given;
  fields.refuse_others();
  if (request.agents.empty()) fields.require("candidate");
  if (request.agents.size() > limits::agents || request.models.size() > limits::agents)
    fail(ErrorCode::limit_exceeded, "'agents' or 'models' is too long", "split the job");
  if (request.max_cost.value_or(1) <= 0)
    fail(ErrorCode::invalid_argument, "'max_cost' must be above zero", "leave it out for the ceiling");
  if (fields.has("request_id")) wire::validate_name(request.request_id, "request_id");
  if (request.timeout_multiplier < 0.01 || request.timeout_multiplier > 100)
    fail(ErrorCode::invalid_argument, "'timeout_multiplier' must be from 0.01 to 100", "the default is 1");
  if (fields.has("tasks") && (request.tasks.empty() || request.tasks.size() > limits::trials))
    fail(ErrorCode::invalid_argument,
         "'tasks' must have from 1 to " + std::to_string(limits::trials) + " names", "leave it out for all");
  return request;
}

}  // namespace sandboxctl::eval
