#include "eval/bridge/api.h"

#include <sandboxctl/json.h>

#include "base/error.h"
#include "base/rollback.h"
#include "base/sha256.h"
#include "eval/job/nullable.h"
#include "eval/job/options.h"
#include "eval/limits.h"
#include "wire/requests.h"
#include "wire/url.h"

namespace sandboxctl::eval {
namespace {

using wire::Json;

struct ApiCall {
  BridgeState& bridge;
  Caller& caller;
  const HttpRequest& request;
  /// What `*` stands for in the route.
  std::string id;
  wire::Query query;

  [[nodiscard]] std::string body() const { return net::read_whole(request.body, limits::request_bytes); }

  [[nodiscard]] std::optional<std::size_t> number(const std::string& name, std::size_t maximum) const {
    if (!query.contains(name)) return std::nullopt;
    if (const auto value = parse_integer<std::size_t>(query.at(name)); value && *value <= maximum)
      return value;
    fail(ErrorCode::invalid_argument,
         in_quotes(name) + " must be a whole number from 0 to " + std::to_string(maximum),
         "correct it, or leave it out");
  }
};

// Where the bridge keeps an upload is no business of the caller's.
std::string without_folder(std::string text, const fs::path& folder) {
  const auto prefix = (folder / "").string();
  for (auto at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at))
    text.erase(at, prefix.size());
  return text;
}

Json job_json(const JobRecord& job) {
  const auto request = decode_request(job.pinned);
  return {{"id", job.id},
          {"request_id", unless_empty(job.request_id)},
          {"state", job.state},
          {"error", unless_empty(job.error)},
          {"created", job.created},
          {"finished", unless_empty(job.finished)},
          {"candidate", unless_empty(request.candidate)},
          {"total", request.count_trials()}};
}

HttpReply status_reply(const JobRecord& job, int status = 200) {
  auto json = job_json(job);
  const auto trials = finished_trials(job.folder);
  json.update({{"tasks", decode_request(job.pinned).tasks},
               {"trials", trials_json(trials)},
               {"mean", headline_mean(trials)}});
  return {status, wire::dump(json)};
}

HttpReply show_catalog(const ApiCall& call) {
  const auto& catalog = call.bridge.catalog;
  const auto& maximum = catalog.ceilings;
  Json json{{"tasks", Json::array()},
            {"verifier", to_string(catalog.terms.verifier)},
            {"uploaded_tasks", catalog.takes_uploaded_tasks},
            {"images", catalog.terms.images},
            {"quotas", quotas_json(catalog.terms.quotas)},
            {"ceilings",
             {{"attempts", maximum.attempts},
              {"retries", maximum.retries},
              {"timeout_multiplier", maximum.timeout_multiplier},
              {"trials", maximum.trials},
              {"concurrency", maximum.concurrency},
              {"queue", maximum.queue},
              {"shells", maximum.shells},
              {"upload", maximum.upload},
              {"tokens", or_null(maximum.tokens)},
              {"cost", or_null(maximum.cost)}}},
            {"prices", prices_json(catalog.terms.prices)}};
  for (const auto& agent : catalog.agents) json["agents"].push_back(agent.first);
  for (const auto& task : catalog.tasks)
    json["tasks"].push_back({{"name", task.name}, {"digest", task.digest}});
  return {200, wire::dump(json)};
}

HttpReply take_upload(const ApiCall& call) {
  if (const auto maximum = call.bridge.catalog.ceilings.upload; call.request.head.length > maximum)
    fail(ErrorCode::limit_exceeded, "the archive is over " + format_size(maximum),
         "leave out what is not needed");
  return {201, wire::dump({{"digest", call.caller.queue.upload(call.request.body)}})};
}

HttpReply submit_job(const ApiCall& call) {
  const auto [job, is_new] = call.caller.queue.submit(decode_request(call.body()));
  return status_reply(job, is_new ? 202 : 200);
}

HttpReply list_jobs(const ApiCall& call) {
  auto jobs = Json::array();
  for (const auto& job :
       call.caller.queue.page(call.query.contains("before") ? call.query.at("before") : "", 100))
    jobs.push_back(job_json(job));
  return {200, wire::dump({{"evaluations", jobs}})};
}

HttpReply show_job(const ApiCall& call) {
  const auto after = call.number("after", limits::trials).value_or(SIZE_MAX);
  const std::chrono::seconds wait{call.number("wait", limits::longest_wait.count()).value_or(0)};
  const Alarm alarm{call.request.stop, wait};
  return status_reply(call.caller.queue.await(call.id, after, alarm.token()));
}

HttpReply cancel_job(const ApiCall& call) {
  return status_reply(call.caller.queue.cancel(call.id, call.request.stop));
}

HttpReply send_artifacts(const ApiCall& call) {
  if (!call.caller.queue.find(call.id).has_ended())
    fail(ErrorCode::conflict, "the job has not ended", "wait for it, or cancel it");
  const fs::path folder = call.caller.queue.await(call.id, SIZE_MAX, call.request.stop).folder;
  return {.archive = [folder](const Sink& sink) {
    // These two have the operator's settings and the policy's rules.
    const auto keep = [](const HostFile& file) {
      const auto names = split(file.entry.path, '/');
      return names.front() != JobFolder::plan_name && (names.size() != 2 || names.back() != "gateway.jsonl");
    };
    pack_archive(
        exists(folder) ? list_files(folder, {.keep = keep, .maximum = tree::max_entries}) : HostFiles{},
        sink);
  }};
}

HttpReply open_shell(const ApiCall& call) {
  const auto json = parse_body(call.body());
  wire::Fields fields{json, ErrorCode::invalid_argument};
  const auto task = fields.text("task");
  fields.refuse_others();
  fields.require("task");
  const auto [id, instruction] = call.caller.shells.open(task);
  return {201, wire::dump({{"id", id}, {"instruction", instruction}})};
}

HttpReply run_in_shell(const ApiCall& call) {
  const auto json = parse_body(call.body());
  wire::Fields fields{json, ErrorCode::invalid_argument};
  const auto command = fields.text("command");
  auto input = fields.text("stdin");
  const std::chrono::seconds given{fields.integer("timeout_sec", 1, limits::shell_command.count())};
  fields.refuse_others();
  fields.require("command");
  wire::validate_text(command, "'command'");
  if (command.size() > limits::shell_command_bytes)
    fail(ErrorCode::limit_exceeded, "'command' is over " + format_size(limits::shell_command_bytes),
         "send a script as 'stdin'");
  const auto timeout = given.count() > 0 ? given : std::chrono::seconds{30};
  return {200, to_json(call.caller.shells.run(call.id, command, std::move(input), timeout))};
}

HttpReply close_shell(const ApiCall& call) {
  call.caller.shells.close(call.id);
  return {204};
}

struct ApiRoute {
  std::string_view method, path;
  HttpReply (*handle)(const ApiCall&);
  std::string_view parameters{};
};

constexpr std::array api_routes{ApiRoute{"GET", "/v1/catalog", show_catalog},
                                ApiRoute{"POST", "/v1/uploads", take_upload},
                                ApiRoute{"POST", "/v1/evaluations", submit_job},
                                ApiRoute{"GET", "/v1/evaluations", list_jobs, "before"},
                                ApiRoute{"GET", "/v1/evaluations/*", show_job, "wait after"},
                                ApiRoute{"POST", "/v1/evaluations/*/cancel", cancel_job},
                                ApiRoute{"GET", "/v1/evaluations/*/artifacts", send_artifacts},
                                ApiRoute{"POST", "/v1/shells", open_shell},
                                ApiRoute{"POST", "/v1/shells/*/exec", run_in_shell},
                                ApiRoute{"DELETE", "/v1/shells/*", close_shell}};

// Digests are compared, so the time that this takes tells nothing of a token.
Caller& identify(std::list<Caller>& callers, const net::Head& head) {
  const auto given = head.headers.get("authorization");
  const auto found = std::ranges::find(
      callers, sha256_hex(given.substr(std::min<std::size_t>(given.size(), 7))), &Caller::token_sha256);
  if (found != callers.end() && lower_case(given).starts_with("bearer ")) return *found;
  fail(ErrorCode::unauthorized, "the token is missing or wrong",
       "send 'Authorization: Bearer $SANDBOXCTL_BRIDGE_TOKEN'");
}

HttpReply dispatch(BridgeState& bridge, Caller& caller, const HttpRequest& request) {
  const auto target = wire::parse_target(request.head.target);
  Words methods;
  for (const auto& route : api_routes) {
    const auto id = wire::match_route(route.path, target.path);
    if (id) methods.emplace_back(route.method);
    if (!id || route.method != request.head.method) continue;
    for (const auto& parameter : target.query) {
      if (!parameter.first.empty() && is_among(parameter.first, route.parameters)) continue;
      fail(ErrorCode::invalid_argument,
           in_quotes(parameter.first.substr(0, 80)) + " is not a known parameter", "remove it");
    }
    // Nothing is changed or taken away unrecorded.
    if (route.method != "GET" || route.handle == send_artifacts)
      bridge.audit.add(
          {.event = "request", .subject = caller.name + " " + request.head.method + " " + target.path});
    return route.handle({bridge, caller, request, std::string{*id}, target.query});
  }
  if (methods.empty()) fail(ErrorCode::not_found, "there is no such route", "see the bridge's OpenAPI file");
  auto reply = reply_with(
      {ErrorCode::unsupported, "this route does not take that method", "use " + join(methods, " or ")});
  reply.status = 405;
  reply.headers.set("Allow", join(methods, ", "));
  return reply;
}

}  // namespace

Caller::Caller(BridgeState& bridge, const std::string& its_name, const std::string& token,
               const fs::path& uploads)
    : name(its_name),
      token_sha256(sha256_hex(token)),
      uploads_folder(uploads),
      queue(bridge, its_name, uploads),
      shells(bridge, bridge.jobs / ("shells-" + its_name + ".jsonl")) {}

HttpReply answer(BridgeState& bridge, std::list<Caller>& callers, const HttpRequest& request) {
  Caller* caller = nullptr;
  try {
    caller = &identify(callers, request.head);
    const Rollback count_down{[&] { --caller->requests; }};
    if (++caller->requests > limits::requests_of_a_caller)
      fail(ErrorCode::resource_exhausted,
           "you have " + std::to_string(limits::requests_of_a_caller) + " requests under way",
           "wait for one");
    return dispatch(bridge, *caller, request);
  } catch (const std::exception&) {
    const auto error = current_error();
    bridge.audit.try_to_add({.event = "denied",
                             .subject = (caller != nullptr ? caller->name : "?") + " " + request.head.method +
                                        " " + request.head.target.substr(0, 200),
                             .reason = error.what()});
    return reply_with(
        {error.code(),
         caller != nullptr ? without_folder(error.what(), caller->uploads_folder) : error.what(),
         error.hint()});
  }
}

}  // namespace sandboxctl::eval
