// These are E2B's routes that create, find and control sandboxes.
#include <cmath>

#include "base/utc.h"
#include "serve/network.h"
#include "serve/ports.h"
#include "serve/requests.h"
#include "serve/sandbox_json.h"

namespace sandboxctl::serve {
namespace {

ServedPointer box_of(Server& server, const Call& call) {
  return server.sandboxes.get(*call.key, call.arguments.front());
}

bool drops_memory(Fields& request) { return !request.flag("memory") && request.has("memory"); }

Task<Reply> create_sandbox(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  const auto box = co_await server.sandboxes.create(*call.key, read_new_sandbox(server, call, body));
  co_return json_reply(connection_json(*server.settings, box->record), 201);
}

std::function<bool(const SandboxRecord&)> filter_of(const Call& call) {
  Labels metadata;
  // The SDKs encode each name and value twice.
  for (const auto& [name, value] : wire::parse_target("?" + call.parameter("metadata")).query)
    metadata[wire::percent_decode(name)] = wire::percent_decode(value);
  const auto after = call.parameter("startedAfter");
  const auto earliest = after.empty() ? 0 : parse_utc(after);
  if (!earliest)
    fail(ErrorCode::invalid_argument, "'startedAfter' is not a time", "write it as 2030-01-02T03:04:05Z");
  const auto fraction = contains(after, ".") ? std::stod("0" + after.substr(after.find('.'), 4)) : 0;
  auto states = call.target.path.starts_with("/v2/") ? call.parameter("state") : "running";
  std::ranges::replace(states, ',', ' ');
  for (const auto state : split(states, ' ')) {
    if (!state.empty() && !is_among(state, "running paused"))
      fail(ErrorCode::invalid_argument, "'state' is neither running nor paused");
  }
  return [=, since = (*earliest * 1000) + std::lround(fraction * 1000),
          name = call.parameter("template")](const SandboxRecord& record) {
    return record.started >= since && std::ranges::includes(record.metadata, metadata) &&
           (states.empty() || is_among(record.paused == 0 ? "running" : "paused", states)) &&
           (name.empty() || name == record.template_id || name == record.template_name);
  };
}

Task<Reply> list_sandboxes(Server& server, Call& call) {
  const auto matches = filter_of(call);
  const auto order = call.parameter("order");
  if (!order.empty() && !is_among(order, "asc desc"))
    fail(ErrorCode::invalid_argument, "'order' is neither asc nor desc");
  std::vector<std::pair<std::string, Json>> items;
  for (const auto& box : server.sandboxes.all()) {
    const auto& record = box->record;
    if (record.key == call.key->name && matches(record))
      items.emplace_back(position_of(record.started, record.name), detail_json(*server.settings, record));
  }
  co_return page_of(call, std::move(items), order == "asc");
}

Task<Reply> describe_sandbox(Server& server, Call& call) {
  co_await server.sandboxes.reconcile(box_of(server, call));
  co_return json_reply(detail_json(*server.settings, box_of(server, call)->record));
}

Task<Reply> kill_sandbox(Server& server, Call& call) {
  co_await server.sandboxes.kill(box_of(server, call));
  co_return empty_reply();
}

Task<Reply> set_timeout(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  auto request = fields_of(body);
  request.require("timeout");
  const auto seconds = read_timeout(*server.settings, request, 0);
  request.refuse_others();
  co_await server.sandboxes.set_timeout(box_of(server, call), seconds);
  co_return empty_reply();
}

Task<Reply> set_retention(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  auto request = fields_of(body);
  const auto seconds = read_retention(request);
  request.refuse_others();
  const auto box = box_of(server, call);
  box->record.retention_seconds = seconds;
  server.sandboxes.update(*box);
  co_return empty_reply();
}

// A pause fails unless the sandbox answers, which is all that 'requireHealthyGuest' asks.
Task<Reply> pause_sandbox(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  auto request = fields_of(body);
  const bool ends_processes = drops_memory(request);
  request.flag("requireHealthyGuest");
  request.refuse_others();
  const bool has_paused = co_await server.sandboxes.pause(box_of(server, call), ends_processes);
  if (!has_paused) fail(ErrorCode::conflict, "the sandbox is paused already");
  co_return empty_reply();
}

Task<Reply> connect_to_sandbox(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  const auto box = box_of(server, call);
  auto request = fields_of(body);
  for (const auto* key : {"cpuCount", "memoryMB"}) refuse_member(request, key, "way to resize a sandbox");
  const auto seconds = read_timeout(*server.settings, request, box->record.timeout_seconds);
  const bool ends_processes = drops_memory(request);
  request.refuse_others();
  co_await server.sandboxes.reconcile(box);
  const bool has_resumed = co_await server.sandboxes.resume(box, seconds, ends_processes);
  co_return json_reply(connection_json(*server.settings, box->record), has_resumed ? 201 : 200);
}

Task<Reply> fork_sandbox(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  const auto box = box_of(server, call);
  auto request = fields_of(body);
  const auto count =
      static_cast<std::size_t>(std::max<std::int64_t>(request.integer("count", 1, limits::forks), 1));
  const auto seconds = read_timeout(*server.settings, request, box->record.timeout_seconds);
  request.refuse_others();
  const auto forks = co_await server.sandboxes.fork(*call.key, box, count, seconds);
  auto results = Json::array();
  for (const auto& one : forks)
    results.push_back({{"sandbox", connection_json(*server.settings, one->record)}});
  co_return json_reply(results, 201);
}

Task<Reply> set_network(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  const auto box = box_of(server, call);
  auto request = fields_of(body);
  const auto rules = read_network_rules(request, request);
  request.refuse_others();
  const auto turn = co_await Sandboxes::take_turn(box);
  require_changeable(server.settings->spec, box->record, rules);
  auto changed = box->record;
  changed.network = rules;
  const auto apply = [settings = server.settings, changed] { apply_rules(*settings, changed); };
  co_await blocking(apply);
  box->record.network = rules;
  server.sandboxes.update(*box);
  co_return empty_reply();
}

// The load is the mean since the last sample, or since the sandbox's start.
void add_sample(Served& box, const Json& measured) {
  Fields fields{measured, ErrorCode::protocol_error};
  const auto now = unix_milliseconds();
  const auto used = fields.integer("cpuMicroseconds");
  // With no limit, as on a cluster, the sandbox has all of its machine.
  const auto cores =
      box.record.cpus > 0 ? box.record.cpus : std::max<std::int64_t>(fields.integer("cpuCount"), 1);
  const auto limit = box.record.memory_mib * static_cast<std::int64_t>(MiB);
  const auto elapsed =
      static_cast<double>(std::max<std::int64_t>(now - std::max(box.sampled_at, box.record.started), 1));
  const auto load = static_cast<double>(used - std::exchange(box.sampled_microseconds, used)) / 10 / elapsed /
                    static_cast<double>(cores);
  box.sampled_at = now;
  if (box.samples.size() >= limits::samples) box.samples.erase(box.samples.begin());
  auto& sample = box.samples.emplace_back(Json{{"timestamp", format_utc(now)},
                                               {"timestampUnix", now / 1000},
                                               {"cpuCount", cores},
                                               {"cpuUsedPct", std::clamp(load, 0.0, 100.0)},
                                               {"memTotal", limit > 0 ? limit : fields.integer("memTotal")}});
  for (const auto* key : {"memUsed", "memCache", "diskUsed", "diskTotal"}) sample[key] = fields.integer(key);
}

Task<> take_sample(Served& box) {
  GuestCall guest{box.guest, "GET", "/v1/envd/metrics"};
  co_await guest.send();
  const auto measured = co_await guest.read_json();
  add_sample(box, measured);
}

Task<Reply> get_metrics(Server& server, Call& call) {
  const auto box = box_of(server, call);
  const auto first = call.number("start").value_or(0);
  const auto last = call.number("end").value_or(INT64_MAX);
  const std::function sample = [&] { return async::within(limits::silence, take_sample(*box)); };
  if (box->record.paused == 0 && box->sampled_at / 1000 < unix_milliseconds() / 1000)
    co_await use_sandbox(server, box, false, sample);
  auto wanted = Json::array();
  for (const auto& one : box->samples) {
    if (one.at("timestampUnix") >= first && one.at("timestampUnix") <= last) wanted.push_back(one);
  }
  co_return json_reply(wanted);
}

}  // namespace

std::vector<Route> sandbox_routes() {
  constexpr auto clients = Audience::clients;
  return {{"POST", "/sandboxes", clients, create_sandbox},
          {"POST", "/v2/sandboxes", clients, create_sandbox},
          {"GET", "/sandboxes", clients, list_sandboxes},
          {"GET", "/v2/sandboxes", clients, list_sandboxes},
          {"GET", "/sandboxes/*", clients, describe_sandbox},
          {"DELETE", "/sandboxes/*", clients, kill_sandbox},
          {"POST", "/sandboxes/*/timeout", clients, set_timeout},
          {"PUT", "/sandboxes/*/paused-retention", clients, set_retention},
          {"POST", "/sandboxes/*/pause", clients, pause_sandbox},
          {"POST", "/sandboxes/*/resume", clients, connect_to_sandbox},
          {"POST", "/sandboxes/*/connect", clients, connect_to_sandbox},
          {"POST", "/v2/sandboxes/*/connect", clients, connect_to_sandbox},
          {"POST", "/sandboxes/*/fork", clients, fork_sandbox},
          {"PUT", "/sandboxes/*/network", clients, set_network},
          {"GET", "/sandboxes/*/metrics", clients, get_metrics}};
}

}  // namespace sandboxctl::serve
