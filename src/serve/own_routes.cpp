// These routes are sandboxctl's own, and docs/serve.openapi.yaml describes them. A client names a sandbox by
// its id. The operator may also name any sandbox of the state folder.
#include <deque>

#include <sandboxctl/json.h>

#include "client/freeze.h"
#include "serve/envd.h"
#include "serve/launch.h"
#include "serve/review.h"

namespace sandboxctl::serve {
namespace {

struct Subject {
  std::string name;
  /// This is null for a sandbox that no client has created.
  ServedPointer box;
};

Subject subject_of(Server& server, const Call& call) {
  const auto& given = call.arguments.front();
  const auto box =
      call.key->is_operator ? server.sandboxes.with_id(given) : server.sandboxes.get(*call.key, given);
  if (box) return {box->record.name, box};
  wire::validate_name(given, "sandbox name");
  return {given, server.sandboxes.with_name(given)};
}

using Work = std::function<std::string(const Manager&, const std::string& name)>;

// The work gives the JSON of the reply, or nothing. A sandbox that has ended is no fault of this server's.
Task<Reply> work_on(Server& server, Subject subject, Work work) {
  const auto job = [manager = server.settings->manager, name = subject.name, work] {
    try {
      return work(manager, name);
    } catch (const SandboxError& error) {
      if (error.code() != ErrorCode::sandbox_dead) throw;
      fail(ErrorCode::conflict, error.what(), error.hint());
    }
  };
  // A sandbox's calls take turns, so that no client can hold all threads.
  std::shared_ptr<void> turn;
  if (subject.box) turn = co_await subject.box->turns.acquire();
  auto json = co_await blocking(job);
  co_return json.empty() ? empty_reply() : Reply{200, std::move(json)};
}

/// Makes a route of a function that reads the request and gives the work to do.
template <Work (*Plan)(const Call&, Fields&)>
Task<Reply> route_of(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  auto request = fields_of(body);
  auto work = Plan(call, request);
  request.refuse_others();
  co_return co_await work_on(server, subject_of(server, call), std::move(work));
}

Task<Reply> list_mounts(Server& server, Call& /*call*/) {
  auto mounts = Json::array();
  for (const auto& [name, mount] : server.settings->mounts)
    mounts.push_back({{"name", name},
                      {"path", mount.guest},
                      {"mode", mount.mode == MountMode::automatic ? "cow" : to_string(mount.mode)}});
  co_return json_reply({{"mounts", mounts}});
}

Task<Reply> list_all(Server& server, Call& /*call*/) {
  const auto list = [manager = server.settings->manager] { return manager.list(); };
  const auto summaries = co_await blocking(list);
  std::map<std::string, SandboxRecord> records;
  for (const auto& box : server.sandboxes.all()) records[box->record.name] = box->record;
  auto items = Json::array();
  for (const auto& one : summaries) {
    items.push_back({{"name", one.name},
                     {"state", one.state},
                     {"image", one.image},
                     {"created", one.created},
                     {"folders", one.folders},
                     {"saved_work", one.saved_work},
                     {"has_policy", !one.gateway.empty()},
                     {"key", records[one.name].key},
                     {"metadata", records[one.name].metadata}});
  }
  co_return json_reply({{"sandboxes", items}});
}

Task<Reply> discard(Server& server, Call& call) {
  const auto subject = subject_of(server, call);
  const Work stop = [](const Manager& manager, const std::string& name) {
    manager.stop(name, {.force = true});
    return "";
  };
  if (!subject.box) co_return co_await work_on(server, subject, stop);
  co_await server.sandboxes.kill(subject.box, true);
  co_return empty_reply();
}

Work get_diff(const Call& call, Fields& /*request*/) {
  return [shows_root = call.key->is_operator](const Manager& manager, const std::string& name) {
    auto diff = manager.diff(name);
    if (!shows_root) diff.root.clear();
    return to_json(diff);
  };
}

Work get_review(const Call& /*call*/, Fields& /*request*/) {
  return [](const Manager& manager, const std::string& name) {
    const auto diff = manager.diff(name);
    return wire::dump({{"root", diff.root},
                       {"changes", diff.changes.size()},
                       {"html", render_review(diff)},
                       {"digest", digest_of(diff)}});
  };
}

void require_as_reviewed(const Manager& manager, const std::string& name, const std::string& digest) {
  if (!digest.empty() && digest != digest_of(manager.diff(name)))
    fail(ErrorCode::conflict, "the sandbox has changed since the review", "look at its changes again");
}

// The freeze keeps the agent from changing a file between the check and the apply.
Work apply_work(const Call& /*call*/, Fields& request) {
  const auto digest = request.text("digest");
  const ApplyOptions options{.select = {.paths = request.texts("paths")}, .force = request.flag("force")};
  return [digest, options](const Manager& manager, const std::string& name) {
    std::optional<client::Freeze> freeze;
    if (!digest.empty() && manager.inspect(name).state == "running")
      freeze.emplace(*Sandbox::State::of(manager.attach(name)).client);
    require_as_reviewed(manager, name, digest);
    return to_json(manager.apply(name, options));
  };
}

Work merge_work(const Call& /*call*/, Fields& request) {
  return [digest = request.text("digest"), branch = request.text("branch")](const Manager& manager,
                                                                            const std::string& name) {
    require_as_reviewed(manager, name, digest);
    return to_json(manager.merge(name, {branch}));
  };
}

Work list_checkpoints(const Call& /*call*/, Fields& /*request*/) {
  return [](const Manager& manager, const std::string& name) { return to_json(manager.checkpoints(name)); };
}

Work take_checkpoint(const Call& /*call*/, Fields& request) {
  return [label = request.text("label")](const Manager& manager, const std::string& name) {
    if (manager.checkpoints(name).size() >= limits::checkpoints)
      fail(ErrorCode::resource_exhausted,
           "the sandbox has " + std::to_string(limits::checkpoints) + " checkpoints",
           "remove some with 'sandboxctl checkpoints'");
    return wire::dump({{"label", manager.attach(name).checkpoint(label)}});
  };
}

// A rollback ends the processes, so those of the template start again.
Task<Reply> roll_back(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  auto request = fields_of(body);
  const auto label = request.text("label");
  request.refuse_others();
  const auto subject = subject_of(server, call);
  if (subject.box && subject.box->record.paused != 0)
    fail(ErrorCode::conflict, "the sandbox is paused", "connect to it first");
  const Work work = [settings = server.settings, label, shows_paths = call.key->is_operator,
                     blueprint = subject.box ? subject.box->record.blueprint : Blueprint{}](
                        const Manager& manager, const std::string& name) {
    auto sandbox = manager.attach(name);
    auto result = sandbox.rollback(label);
    start_programs(*settings, sandbox, blueprint, {});
    if (!shows_paths) result.changed_on_host = result.not_covered = {};
    return to_json(result);
  };
  co_return co_await work_on(server, subject, work);
}

Work get_audit(const Call& /*call*/, Fields& /*request*/) {
  return [](const Manager& manager, const std::string& name) {
    std::deque<std::string> latest;
    manager.read_audit(name, [&](const AuditEntry& entry) {
      latest.push_back(to_json(entry));
      if (latest.size() > limits::audit_entries) latest.pop_front();
    });
    return R"({"entries":[)" + join({latest.begin(), latest.end()}, ",") + "]}";
  };
}

Work allow_hosts(const Call& /*call*/, Fields& request) {
  const auto hosts = request.texts("hosts");
  const AllowOptions options{request.text("protocol", "http"), request.texts("methods"),
                             request.texts("paths")};
  return [hosts, options](const Manager& manager, const std::string& name) {
    manager.allow(name, hosts, options);
    return "";
  };
}

// The page's terminal makes these calls.
Task<Reply> call_process(Server& server, Call& call) {
  const auto subject = subject_of(server, call);
  GuestContext context{.guest = subject.box ? subject.box->guest
                                            : std::make_shared<Guest>(server.settings->manager, subject.name),
                       .folder = "."};
  if (subject.box) context.env = subject.box->record.blueprint.env;
  co_await relay_method(call, std::move(context),
                        "/process.Process/" + wire::percent_encode(call.arguments[1]));
  co_return Reply{};
}

}  // namespace

std::vector<Route> own_routes() {
  constexpr auto operators = Audience::operators;
  constexpr auto both = Audience::both;
  return {{"GET", "/sandboxctl/v1/mounts", both, list_mounts},
          {"GET", "/sandboxctl/v1/sandboxes", operators, list_all},
          {"DELETE", "/sandboxctl/v1/sandboxes/*", operators, discard},
          {"GET", "/sandboxctl/v1/sandboxes/*/diff", both, route_of<get_diff>},
          {"GET", "/sandboxctl/v1/sandboxes/*/review", operators, route_of<get_review>},
          {"POST", "/sandboxctl/v1/sandboxes/*/apply", operators, route_of<apply_work>},
          {"POST", "/sandboxctl/v1/sandboxes/*/merge", operators, route_of<merge_work>},
          {"GET", "/sandboxctl/v1/sandboxes/*/checkpoints", both, route_of<list_checkpoints>},
          {"POST", "/sandboxctl/v1/sandboxes/*/checkpoints", both, route_of<take_checkpoint>},
          {"POST", "/sandboxctl/v1/sandboxes/*/rollback", both, roll_back},
          {"GET", "/sandboxctl/v1/sandboxes/*/audit", both, route_of<get_audit>},
          {"POST", "/sandboxctl/v1/sandboxes/*/allow", operators, route_of<allow_hosts>},
          {"POST", "/sandboxctl/v1/sandboxes/*/process/*", operators, call_process}};
}

}  // namespace sandboxctl::serve
