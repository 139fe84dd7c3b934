// GitLab's REST API.
#include <algorithm>
#include <array>

#include "policy/limits.h"
#include "policy/scm/grants.h"
#include "wire/url.h"

namespace sandboxctl::policy {
namespace {

using wire::Json;

// Left out are those that hold a project's secrets and settings, such as variables, hooks and triggers.
constexpr auto readable_resources =
    "issues jobs labels languages members merge_requests milestones pipelines releases repository users";

Json project_id(const Provider& provider, const std::string& repository, Inspection& inspection) {
  const auto& api = provider.api_url;
  const net::Url url{api.site,
                     net::normal_path(api.prefix() + "/projects/" + wire::percent_encode(repository))};
  const auto project =
      wire::parse_json(inspection.ask(provider, {"GET", url}, ""), ErrorCode::protocol_error);
  return project.contains("id") ? project["id"] : Json{};
}

std::string repository_numbered(const Grants& grants, std::string_view number, Inspection& inspection) {
  for (const auto* provider : grants.all()) {
    for (const auto& repository : provider->repositories) {
      if (wire::dump(project_id(*provider, repository, inspection)) == number) return repository;
    }
  }
  return "project " + std::string{number};
}

// A line such as `/merge` or `/ready` is a command to GitLab.
bool has_quick_action(std::string text) {
  std::erase(text, '\r');
  return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
    line = trim(line);
    const auto command = line.substr(0, line.find_first_of(" \t"));
    return command.size() > 1 && command.rfind('/') == 0;
  });
}

void check_merge_request(const Provider& provider, const std::string& repository, const Json& body,
                         Inspection& inspection) {
  // glab sends some of the others even when they are not asked for.
  const std::array zero_values{Json(nullptr), Json(0), Json(""), Json::array()};
  auto set = Json::object();
  for (const auto& member : body.items()) {
    const auto& value = member.value();
    if (std::ranges::find(zero_values, value) == zero_values.end()) set[member.key()] = value;
  }
  require_only_keys(body,
                    "title description source_branch target_branch target_project_id remove_source_branch "
                    "squash allow_collaboration labels assignee_id assignee_ids reviewer_ids milestone_id");
  require_only_keys(set,
                    "title description source_branch target_branch target_project_id remove_source_branch "
                    "squash allow_collaboration");
  if (!text_in(body, "title").starts_with("Draft:"))
    deny_beyond_publishing("a merge request must be a draft, whose title starts with 'Draft:'");
  if (set.contains("description") &&
      (!set["description"].is_string() || has_quick_action(set["description"])))
    deny_beyond_publishing("no line of the description may start with a quick action, such as /merge");
  require_own_branch(provider, repository, text_in(body, "source_branch"));
  if (set.contains("target_project_id") &&
      set["target_project_id"] != project_id(provider, repository, inspection))
    deny_beyond_publishing("a merge request must stay within its project");
}

// With it, anyone can register a runner and take the project's jobs.
std::string without_runners_token(std::string_view reply) {
  auto project = wire::parse_json(reply, ErrorCode::protocol_error);
  if (project.is_object()) project.erase("runners_token");
  return wire::dump(project);
}

Permit route_project(const Grants& grants, const Request& request, const std::string& repository,
                     const std::vector<std::string_view>& parts) {
  // GitLab also serves `variables.json`.
  const bool is_variables = parts.size() > 5 && parts[3] == "pipelines" && parts[5].starts_with("variables");
  if (request.only_reads() && (parts.size() == 3 || is_among(parts[3], readable_resources)) &&
      !is_variables) {
    auto permit = permit_for(grants.reader_of(repository), request);
    if (parts.size() == 3) permit.amend_reply = without_runners_token;
    return permit;
  }
  if (request.method != "POST" || parts.size() != 4 || parts[3] != "merge_requests")
    grants.deny_unknown(request);
  const auto& provider = grants.publisher_of(repository);
  auto permit = permit_for(provider, request);
  inspect_json(permit, "if it is a draft from a branch that starts with " + provider.branch_prefix,
               [&provider, repository](Permit&, Inspection& inspection, const Json& body) {
                 check_merge_request(provider, repository, body, inspection);
               });
  return permit;
}

// An administrator's token acts as anyone with this parameter.
bool impersonates(const std::string& query) {
  return std::ranges::any_of(split(query, '&'), [](std::string_view pair) {
    const auto parameters =
        wire::parse_target("?" + std::string{pair.substr(pair.starts_with('?') ? 1 : 0)}).query;
    return contains(pair, ";") || (!parameters.empty() && parameters.begin()->first.starts_with("sudo"));
  });
}

}  // namespace

Permit route_gitlab(const Grants& grants, const Request& request, const std::string& path) {
  if (impersonates(request.url.query)) deny("the query may hold neither 'sudo' nor ';'");
  if (request.only_reads() && is_among(path, "/user /version /metadata"))
    return permit_for(grants.any(), request);
  const auto parts = split(path, '/');
  if (parts.size() < 3 || parts[1] != "projects") grants.deny_unknown(request);
  if (!parse_integer<std::uint64_t>(parts[2])) {
    std::string repository{parts[2]};
    for (std::size_t at = 0; (at = repository.find("%2F")) != std::string::npos;)
      repository.replace(at, 3, "/");
    return route_project(grants, request, repository, parts);
  }
  auto permit = permit_for(grants.any(), request);
  permit.condition = "if that is the number of a named project, and the same request by name would pass";
  permit.inspected_bytes = limits::api_body;
  permit.inspect = [grants, request, path](Permit& self, Inspection& inspection) {
    const auto own_parts = split(path, '/');
    auto named =
        route_project(grants, request, repository_numbered(grants, own_parts[2], inspection), own_parts);
    if (named.inspect) named.inspect(named, inspection);
    named.on_redirect = self.on_redirect;
    self = std::move(named);
  };
  return permit;
}

}  // namespace sandboxctl::policy
