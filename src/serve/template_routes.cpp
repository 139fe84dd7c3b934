// These are E2B's routes for snapshots, templates, their builds and their tags.
#include "base/utc.h"
#include "serve/requests.h"

namespace sandboxctl::serve {
namespace {

std::vector<std::string> full_names(const TemplateRecord& record) {
  std::vector<std::string> names;
  for (const auto& tag : record.name.empty() ? std::vector<std::string>{} : record.tags)
    names.push_back(record.name + ":" + tag);
  return names;
}

Json snapshot_json(const TemplateRecord& record) {
  return {{"snapshotID", record.template_id + ":" + record.tags.front()}, {"names", full_names(record)}};
}

TemplateRecord draft_named(const Templates& templates, const Key& key, const std::string& reference,
                           std::vector<std::string> tags) {
  const auto [name, tag] =
      reference.empty() ? std::pair<std::string, std::string>{} : parse_template_name(reference);
  if (tags.size() >= limits::tags)
    fail(ErrorCode::limit_exceeded, "a build can have " + std::to_string(limits::tags) + " tags");
  for (const auto& more : tags) parse_template_name("name:" + more);
  if (!tag.empty() || tags.empty()) tags.push_back(tag.empty() ? default_tag : tag);
  auto draft = templates.draft(key, name);
  draft.tags = std::move(tags);
  return draft;
}

Task<Reply> take_snapshot(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  const auto box = server.sandboxes.get(*call.key, call.arguments.front());
  auto request = fields_of(body);
  if (request.flag("memory"))
    fail(ErrorCode::unsupported, "a snapshot here has files, and no memory", "leave out 'memory'");
  auto draft = draft_named(server.templates, *call.key, request.text("name"), {});
  request.refuse_others();
  draft.source = box->record.id;
  const auto turn = co_await Sandboxes::take_turn(box);
  const std::function make = [sandbox = turn.sandbox, image = draft.blueprint.image,
                              blueprint = box->record.blueprint](const std::stop_token&) {
    const auto info = sandbox->info();
    // A snapshot cannot tell the agent's changes from the host's files, so none could be reviewed again.
    if (std::ranges::any_of(info.mounts, [](const Mount& mount) { return mount.mode != MountMode::ro; }))
      fail(ErrorCode::unsupported, "a snapshot cannot hold the work in a mounted folder",
           "fork the sandbox, or take a checkpoint");
    sandbox->snapshot(image);
    auto made = blueprint;
    made.needs_root |= std::ranges::any_of(info.privileges,
                                           [](const std::string& one) { return is_among(one, "sudo root"); });
    return made;
  };
  co_await server.templates.add(*call.key, draft, make);
  server.sandboxes.collect_garbage();
  co_return json_reply(snapshot_json(draft), 201);
}

Task<Reply> list_snapshots(Server& server, Call& call) {
  const auto source = call.parameter("sandboxID");
  std::vector<std::pair<std::string, Json>> items;
  for (const auto& record : server.templates.list(*call.key, call.parameter("name"))) {
    if (!record.source.empty() && (source.empty() || source == record.source))
      items.emplace_back(position_of(record.created, record.build_id), snapshot_json(record));
  }
  co_return page_of(call, std::move(items), false);
}

// A reference with a tag takes only that tag, so that one snapshot's removal leaves the others of its name.
Task<Reply> delete_template(Server& server, Call& call) {
  const auto& reference = call.arguments.front();
  std::vector<std::string> tags;
  if (contains(reference, ":")) {
    std::ignore = server.templates.get(*call.key, reference);
    tags.push_back(reference.substr(reference.find(':') + 1));
  }
  server.templates.remove_tags(*call.key, reference, tags);
  server.sandboxes.collect_garbage();
  co_return empty_reply();
}

Task<Reply> find_alias(Server& server, Call& call) {
  const auto& name = call.arguments.front();
  const auto own =
      contains(name, ":") ? std::vector<TemplateRecord>{} : server.templates.list(*call.key, name);
  const auto id = own.empty() ? server.templates.get(*call.key, name).id : own.front().template_id;
  co_return json_reply({{"templateID", id}, {"public", false}});
}

Task<Reply> list_tags(Server& server, Call& call) {
  const auto& name = call.arguments.front();
  auto tags = Json::array();
  for (const auto& record : server.templates.list(*call.key, name)) {
    for (const auto& tag : record.tags)
      tags.push_back({{"tag", tag}, {"buildID", record.build_id}, {"createdAt", format_utc(record.created)}});
  }
  if (tags.empty()) std::ignore = server.templates.get(*call.key, name);
  co_return json_reply(tags);
}

Task<Reply> assign_tags(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  auto request = fields_of(body);
  const auto target = request.text("target");
  const auto tags = request.texts("tags");
  request.refuse_others();
  const auto build_id = server.templates.assign_tags(*call.key, target, tags);
  server.sandboxes.collect_garbage();
  co_return json_reply({{"tags", tags}, {"buildID", build_id}}, 201);
}

Task<Reply> remove_tags(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  auto request = fields_of(body);
  const auto name = request.text("name");
  const auto tags = request.texts("tags");
  request.refuse_others();
  if (tags.empty()) fail(ErrorCode::invalid_argument, "no tag is named", "give some in 'tags'");
  server.templates.remove_tags(*call.key, name, tags);
  server.sandboxes.collect_garbage();
  co_return empty_reply();
}

Task<Reply> request_build(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  auto request = fields_of(body);
  const auto name = request.text("name", request.text("alias"));
  if (name.empty()) fail(ErrorCode::invalid_argument, "the template has no name", "give one in 'name'");
  auto draft = draft_named(server.templates, *call.key, name, request.texts("tags"));
  read_resources(*server.settings, request, draft.blueprint);
  request.refuse_others();
  server.builds.request(draft);
  const std::vector names{draft.name};
  co_return json_reply({{"templateID", draft.template_id},
                        {"buildID", draft.build_id},
                        {"public", false},
                        {"names", names},
                        {"aliases", names},
                        {"tags", draft.tags}},
                       202);
}

Task<Reply> offer_upload(Server& server, Call& call) {
  const auto& hash = call.arguments[1];
  const auto url = call.origin() + server.builds.upload_target(*call.key, hash);
  co_return json_reply({{"present", exists(server.builds.archive(*call.key, hash))}, {"url", url}}, 201);
}

Task<Reply> receive_upload(Server& server, Call& call) {
  co_await server.builds.receive(call);
  co_return empty_reply(200);
}

// No step is cached, so each `force` is honoured.
BuildPlan read_plan(const Server& server, const Key& key, const Json& body) {
  auto request = fields_of(body);
  refuse_member(request, "fromImageRegistry", "use for a registry's login");
  const auto parent = request.text("fromTemplate");
  const auto image = request.text("fromImage");
  BuildPlan plan{.base = parent.empty() ? server.templates.allowed_image(image)
                                        : server.templates.get(key, parent).blueprint,
                 .start_command = request.text("startCmd"),
                 .ready_command = request.text("readyCmd")};
  request.flag("force");
  for (auto& given : request.objects("steps")) {
    auto& step = plan.steps.emplace_back(BuildStep{given.text("type"), given.texts("args")});
    check_step(step);
    if (plan.steps.size() > limits::build_steps)
      fail(ErrorCode::limit_exceeded, "a build can have " + std::to_string(limits::build_steps) + " steps");
    if (step.type != "COPY") continue;
    step.archive = server.builds.archive(key, given.text("filesHash"));
    if (!exists(step.archive))
      fail(ErrorCode::invalid_argument, "the files of a COPY were not uploaded", "build again");
  }
  request.refuse_others();
  return plan;
}

Task<Reply> start_build(Server& server, Call& call) {
  const auto body = co_await call.read_json();
  server.builds.start(*call.key, server.builds.find(*call.key, call.arguments[1]),
                      read_plan(server, *call.key, body));
  co_return empty_reply(202);
}

Task<Reply> describe_build(Server& server, Call& call) {
  const auto offset = static_cast<std::size_t>(call.number("logsOffset").value_or(0));
  co_return json_reply(server.builds.find(*call.key, call.arguments[1])->describe(offset));
}

}  // namespace

std::vector<Route> template_routes() {
  constexpr auto clients = Audience::clients;
  return {{"POST", "/sandboxes/*/snapshots", clients, take_snapshot},
          {"GET", "/snapshots", clients, list_snapshots},
          {"POST", "/templates/tags", clients, assign_tags},
          {"DELETE", "/templates/tags", clients, remove_tags},
          {"DELETE", "/templates/*", clients, delete_template},
          {"GET", "/templates/aliases/*", clients, find_alias},
          {"GET", "/templates/*/tags", clients, list_tags},
          {"POST", "/v3/templates", clients, request_build},
          {"GET", "/templates/*/files/*", clients, offer_upload},
          {"PUT", "/uploads/*/*", Audience::anyone, receive_upload},
          {"POST", "/v2/templates/*/builds/*", clients, start_build},
          {"GET", "/templates/*/builds/*/status", clients, describe_build}};
}

}  // namespace sandboxctl::serve
