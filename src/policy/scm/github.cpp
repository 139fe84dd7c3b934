// GitHub's REST and GraphQL APIs.
#include "policy/scm/grants.h"
#include "policy/scm/graphql.h"

namespace sandboxctl::policy {
namespace {

using wire::Json;

// Left out are those that hold a repository's secrets and settings, such as hooks, keys and variables.
constexpr auto readable_parts =
    "assignees branches check-runs check-suites commits compare contents contributors git issues labels "
    "languages license milestones pulls readme releases statuses tags tarball topics zipball";
constexpr auto readable_actions = "jobs runs workflows";

// Fields whose value belongs to the same repository as their parent.
constexpr auto inner_fields =
    "baseRef branchProtectionRule checkSuite comments commit commits "
    "contexts defaultBranchRef edges entries files history issue issueOrPullRequest issueTemplates issues "
    "label labels latestRelease latestReviews mergeCommit milestone milestones node nodes object pageInfo "
    "potentialMergeCommit pullRequest pullRequestTemplates pullRequests reactionGroups ref refs release "
    "releaseAssets releases repositoryTopics reviewRequests reviewThreads reviews statusCheckRollup target "
    "tree "
    "workflowRun";
// Any other may lead out of it. Below one of those, only these may have fields of their own.
constexpr auto outer_fields =
    "author column defaultBranchRef edges enabledBy fieldValueByName node nodes organization owner pageInfo "
    "project "
    "repository user";
constexpr auto plain_roots = "__schema __type __typename rateLimit";

enum class Scope { inside, outside };

void check_scope(const GraphField& parent, Scope scope) {
  for (const auto& field : parent.fields) {
    const auto& name = field.name;
    const bool is_content = name.starts_with("body") || is_among(name, "text shortDescriptionHTML readme");
    const bool leads_on = !field.fields.empty() && (!is_among(name, outer_fields) ||
                                                    (name == "repository" && !field.arguments.empty()));
    if (name == "tempCloneToken" || (scope == Scope::outside && (is_content || leads_on))) {
      deny(
          "the field " + in_quotes(parent.name + "." + name) + " may lead out of this sandbox's repositories",
          "no profile allows it; ask for each repository by its owner and name");
    }
    check_scope(field,
                scope == Scope::inside && is_among(name, inner_fields) ? Scope::inside : Scope::outside);
  }
}

const Provider& check_query(const Grants& grants, const GraphOperation& query) {
  const Provider* provider = nullptr;
  for (const auto& root : query.fields) {
    if (root.name == "repository") {
      const auto& reader =
          grants.reader_of(text_in(root.arguments, "owner") + "/" + text_in(root.arguments, "name"));
      provider = provider != nullptr ? provider : &reader;
      check_scope(root, Scope::inside);
    } else if (root.name == "viewer") {
      check_scope(root, Scope::outside);
    } else if (!is_among(root.name, plain_roots)) {
      deny("the query " + in_quotes(root.name) + " cannot be held to this sandbox's repositories",
           "no profile allows it; the REST API below /repos/OWNER/NAME has most of the same");
    }
  }
  return provider != nullptr ? *provider : grants.any();
}

std::string repository_id(const Provider& provider, const std::string& repository, const net::Url& endpoint,
                          Inspection& inspection) {
  const auto slash = repository.find('/');
  const Json query{
      {"query", "query($owner:String!,$name:String!){repository(owner:$owner,name:$name){id}}"},
      {"variables", {{"owner", repository.substr(0, slash)}, {"name", repository.substr(slash + 1)}}}};
  const auto reply = wire::parse_json(inspection.ask(provider, {"POST", endpoint}, wire::dump(query)),
                                      ErrorCode::protocol_error);
  const Json::json_pointer found{"/data/repository"};
  return reply.contains(found) ? text_in(reply[found], "id") : "";
}

void require_draft(const Json& request) {
  if (request.value("draft", Json{}) != true) deny_beyond_publishing("a pull request must be a draft");
}

const Provider& check_mutation(const Grants& grants, const GraphOperation& mutation, const net::Url& endpoint,
                               Inspection& inspection) {
  const auto& root = mutation.fields.front();
  for (const auto& field : mutation.fields) {
    if (field.name != "createPullRequest")
      deny_beyond_publishing("the mutation " + in_quotes(field.name) + " is not allowed");
  }
  const auto input = root.arguments.value("input", Json{});
  if (mutation.fields.size() > 1 || !input.is_object())
    deny_beyond_publishing("a request may open only one pull request");
  require_only_keys(
      input, "repositoryId baseRefName headRefName title body draft maintainerCanModify clientMutationId");
  require_draft(input);
  check_scope(root, Scope::inside);
  const auto wanted = text_in(input, "repositoryId");
  for (const auto* provider : grants.all()) {
    for (const auto& repository : provider->repositories) {
      if (wanted.empty() || repository_id(*provider, repository, endpoint, inspection) != wanted) continue;
      const auto& publisher = grants.publisher_of(repository);
      require_own_branch(publisher, repository, text_in(input, "headRefName"));
      return publisher;
    }
  }
  deny("the pull request is not for one of this sandbox's repositories", "add it to 'repos'");
}

bool is_readable(const std::vector<std::string_view>& parts) {
  if (parts.size() == 4) return true;
  return parts[4] == "actions" ? parts.size() > 5 && is_among(parts[5], readable_actions)
                               : is_among(parts[4], readable_parts);
}

// The token is a short-lived login for git.
std::string without_clone_tokens(std::string_view reply) {
  auto json = wire::parse_json(reply, ErrorCode::protocol_error);
  for (const auto* holder : {"", "/parent", "/source", "/template_repository"}) {
    const Json::json_pointer token{holder + std::string{"/temp_clone_token"}};
    if (json.contains(token)) json[token] = "";
  }
  return wire::dump(json);
}

// GitHub links to a listing's other pages by the repository's number, which no grant names.
void name_repository_in_links(net::Headers& headers, const std::string& repository) {
  constexpr std::string_view by_number = "/repositories/";
  if (headers.count("link") == 0) return;
  std::string links{headers.get("link")};
  const auto by_name = "/repos/" + repository;
  for (auto at = links.find(by_number); at != std::string::npos; at = links.find(by_number, at + 1)) {
    const auto end = links.find_first_not_of("0123456789", at + by_number.size());
    if (end == at + by_number.size()) continue;
    links.replace(at, end - at, by_name);
    at += by_name.size() - 1;
  }
  headers.set("link", links);
}

}  // namespace

Permit route_github_graphql(const Grants& grants, const Request& request) {
  if (request.method != "POST") grants.deny_unknown(request);
  auto permit = permit_for(grants.any(), request);
  const auto check = [grants](Permit& self, Inspection& inspection, const Json& body) {
    require_only_keys(body, "query variables operationName");
    const auto operation = parse_graphql(text_in(body, "query"), body.value("variables", Json{}));
    if (operation.type == "subscription") deny_beyond_publishing("a subscription is not allowed");
    const auto& provider = operation.type == "query"
                               ? check_query(grants, operation)
                               : check_mutation(grants, operation, self.request.url, inspection);
    self.upstream = &provider;
    self.rule = provider.name + " " + operation.type + " " + operation.fields.front().name;
  };
  inspect_json(permit, "if it reads the named repositories or, under publish, opens a draft", check);
  return permit;
}

Permit route_github_rest(const Grants& grants, const Request& request, const std::string& path) {
  if (request.only_reads() && (path.empty() || is_among(path, "/ /user /meta /rate_limit")))
    return permit_for(grants.any(), request);
  const auto parts = split(path, '/');
  if (parts.size() < 4 || parts[1] != "repos") grants.deny_unknown(request);
  const auto repository = std::string{parts[2]} + "/" + std::string{parts[3]};
  if (request.only_reads() && is_readable(parts)) {
    auto permit = permit_for(grants.reader_of(repository), request);
    if (parts.size() == 4) permit.amend_reply = without_clone_tokens;
    permit.amend_headers = [repository](net::Headers& headers) {
      name_repository_in_links(headers, repository);
    };
    return permit;
  }
  if (request.method != "POST" || parts.size() != 5 || parts[4] != "pulls") grants.deny_unknown(request);
  const auto& provider = grants.publisher_of(repository);
  auto permit = permit_for(provider, request);
  inspect_json(permit, "if it is a draft from a branch that starts with " + provider.branch_prefix,
               [&provider, repository](Permit&, Inspection&, const Json& body) {
                 require_only_keys(body, "title body head base draft maintainer_can_modify");
                 require_draft(body);
                 require_own_branch(provider, repository, text_in(body, "head"));
               });
  return permit;
}

}  // namespace sandboxctl::policy
