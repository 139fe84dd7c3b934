#include "serve/sandbox_json.h"

#include <cmath>

#include "base/utc.h"
#include "serve/network.h"
#include "serve/requests.h"

namespace sandboxctl::serve {
namespace {

// The SDKs decide by this version which calls they may make.
constexpr auto envd_version = "0.6.4";
constexpr std::int64_t default_timeout_seconds = 300;

bool flag_or(Fields& fields, const std::string& key, bool fallback) {
  return fields.flag(key) || (fallback && !fields.has(key));
}

void read_mounts(const Settings& settings, Fields& request, SandboxRecord& record) {
  for (auto& wanted : request.objects("volumeMounts")) {
    const auto name = wanted.text("name");
    if (!settings.mounts.contains(name))
      fail(ErrorCode::permission_denied, "this server has no volume " + in_quotes(name.substr(0, 80)),
           "ask the operator to offer it with --allow-mount");
    // A mount elsewhere could put the client's own files in the place of those that root runs.
    const auto& guest = settings.mounts.at(name).guest;
    if (fs::path{wanted.text("path", guest)} / "" != fs::path{guest} / "")
      fail(ErrorCode::permission_denied, "the volume " + in_quotes(name) + " goes to " + guest,
           "mount it there");
    wanted.refuse_others();
    record.mounts[guest] = name;
  }
}

void read_network(const Settings& settings, Fields& request, SandboxRecord& record) {
  auto network = request.object("network");
  record.network = read_network_rules(request, network);
  record.has_gateway = needs_gateway(settings.spec, record.network);
  record.has_private_ports = !flag_or(network, "allowPublicTraffic", true);
  if (!flag_or(network, "exposeLocalhostPorts", true))
    fail(ErrorCode::unsupported, "a port's URL always leads to the sandbox's loopback",
         "leave out 'exposeLocalhostPorts'");
  network.refuse_others();
}

}  // namespace

std::int64_t read_retention(Fields& request) {
  return request.integer("pausedRetentionSeconds", 1, INT32_MAX);
}

SandboxRecord read_new_sandbox(const Server& server, const Call& call, const Json& body) {
  const auto& settings = *server.settings;
  auto request = fields_of(body);
  if (request.has("mcp"))
    fail(ErrorCode::unsupported, "Failed to start MCP gateway: this server has none", "leave out 'mcp'");
  refuse_member(request, "iam", "identity tokens");
  auto found = server.templates.get(*call.key, request.text("templateID", "base"));
  SandboxRecord record{.key = call.key->name,
                       .idempotency_key = call.header("idempotency-key"),
                       .template_id = found.id,
                       .template_name = found.name,
                       .blueprint = std::move(found.blueprint),
                       .metadata = request.text_map("metadata"),
                       .pauses_at_end = request.flag("autoPause"),
                       .pause_ends_processes = !flag_or(request, "autoPauseMemory", true),
                       .resumes_on_use = request.object("autoResume").flag("enabled"),
                       .timeout_seconds = read_timeout(settings, request, default_timeout_seconds),
                       .retention_seconds = read_retention(request)};
  for (auto& [name, value] : request.text_map("envVars")) {
    if (name.size() + value.size() > limits::variable_bytes)
      fail(ErrorCode::limit_exceeded, "a variable is over " + format_size(limits::variable_bytes),
           "put that into a file");
    record.blueprint.env[name] = std::move(value);
  }
  wire::validate_environment(record.blueprint.env);
  read_resources(settings, request, record.blueprint);
  const auto& wanted = record.blueprint;
  record.cpus = wanted.cpus > 0 ? wanted.cpus : std::lround(std::ceil(settings.cpus));
  record.memory_mib =
      wanted.memory_mib > 0 ? wanted.memory_mib : static_cast<std::int64_t>(settings.memory / MiB);
  record.grants = settings.grants;
  read_mounts(settings, request, record);
  read_network(settings, request, record);
  // Every sandbox gets a token, and the SDKs send it whether or not they have asked for one.
  request.flag("secure");
  request.refuse_others();
  return record;
}

Json connection_json(const Settings& settings, const SandboxRecord& record) {
  Json json{{"templateID", record.template_id},
            {"sandboxID", record.id},
            {"clientID", record.name},
            {"envdVersion", envd_version},
            {"envdAccessToken", record.envd_token},
            {"trafficAccessToken", record.traffic_token},
            {"domain", settings.authority()}};
  if (!record.template_name.empty()) json["alias"] = record.template_name;
  return json;
}

Json detail_json(const Settings& settings, const SandboxRecord& record) {
  const bool expires = record.paused != 0 && record.retention_seconds != 0;
  auto mounts = Json::array();
  for (const auto& [guest, name] : record.mounts) mounts.push_back({{"name", name}, {"path", guest}});
  auto json = connection_json(settings, record);
  json.erase("trafficAccessToken");
  json.update(
      {{"startedAt", format_utc(record.started)},
       {"endAt", format_utc(record.paused == 0 ? record.ends : record.paused)},
       {"state", record.paused == 0 ? "running" : "paused"},
       {"cpuCount", record.cpus},
       {"memoryMB", record.memory_mib},
       {"diskSizeMB", 0},
       {"metadata", record.metadata},
       {"allowInternetAccess", !record.network.denies_all && settings.spec.network != "none"},
       {"network", network_json(record)},
       {"lifecycle",
        {{"autoResume", record.resumes_on_use}, {"onTimeout", record.pauses_at_end ? "pause" : "kill"}}},
       {"volumeMounts", mounts},
       {"pausedRetentionSeconds", record.retention_seconds == 0 ? Json{} : Json(record.retention_seconds)},
       {"expiresAt",
        expires ? Json(format_utc(record.paused + (record.retention_seconds * 1000))) : Json{}}});
  return json;
}

}  // namespace sandboxctl::serve
