#include "policy/matcher.h"
#include "policy/policy_file.h"
#include "policy/scm/graphql.h"
#include "policy/scm/push.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

using wire::Json;

// The body comes a byte at a time. A lookup says that acme/app is R_app, or project 11.
class GivenBody final : public policy::Inspection {
 public:
  explicit GivenBody(std::string_view body) : left_(body) {}

  std::string_view read_some() override {
    const auto piece = left_.substr(0, 1);
    left_.remove_prefix(piece.size());
    return piece;
  }
  std::string read_all(std::size_t /*most*/) override { return std::string{std::exchange(left_, {})}; }
  std::string ask(const policy::Upstream& /*upstream*/, const policy::Request& request,
                  std::string_view body) override {
    const bool is_app = contains(body, R"("app")") || request.url.path.ends_with("app");
    return wire::dump(
        {{"id", is_app ? 11 : 12}, {"data", {{"repository", {{"id", is_app ? "R_app" : "R_docs"}}}}}});
  }

 private:
  std::string_view left_;
};

// Gives "no error" if it passes.
std::string decided(const std::string& method, const std::string& url, const std::string& body = {}) {
  policy::PolicyMatcher matcher{
      policy::read_rules(
          {}, {"github-read:acme/docs", "github-publish:acme/app", "gitlab-publish:acme/sub/app"}, {}),
      ""};
  return failure_of([&] {
    auto permit = matcher.route({method, net::parse_url(url)});
    GivenBody inspection{body};
    if (const auto inspect = permit.inspect) inspect(permit, inspection);
  });
}

std::string decided_graphql(const std::string& query, const Json& variables = {}) {
  return decided("POST", "https://api.github.com/graphql",
                 wire::dump({{"query", query}, {"variables", variables}}));
}

std::string pkt_line(const std::string& text) {
  return to_hex(std::string{'\0', static_cast<char>(text.size() + 4)}) + text;
}

std::string push_command(const std::string& ref, char digit = 'b', std::size_t size = 40) {
  return std::string(size, 'a') + " " + std::string(size, digit) + " " + ref;
}

std::string decided_push(const std::string& body) {
  return decided("POST", "https://github.com/acme/app.git/git-receive-pack", body);
}

constexpr auto passed = "no error";

}  // namespace

TEST_CASE("every ref of a push is checked before any of it is sent") {
  using namespace std::string_literals;
  const auto good = pkt_line(push_command("refs/heads/agent/x") + "\0 report-status side-band-64k"s);
  CHECK(decided_push(good + "0000PACK") == passed);
  CHECK(decided_push("0000") == passed);
  CHECK(decided_push(pkt_line("shallow " + std::string(40, 'c') + "\n") +
                     pkt_line(push_command("refs/heads/agent/y", 'b', 64)) + "0000") == passed);
  for (const auto* ref :
       {"refs/heads/main", "refs/tags/agent/x", "refs/heads/agent", "refs/heads/agent/../main", "HEAD",
        "refs/heads/agent/", "refs/heads/Agent/x", "refs/for/refs/heads/agent/x"})
    CHECK_THAT(decided_push(good + pkt_line(push_command(ref)) + "0000"),
               Has("only branches that start with agent/"));
  CHECK_THAT(decided_push(pkt_line(push_command("refs/heads/agent/x", '0')) + "0000"), Has("may be deleted"));
  CHECK_THAT(decided_push(pkt_line(push_command("refs/heads/agent/x") + "\0push-options"s) + "0000"),
             Has("push options"));
  CHECK_THAT(decided_push(good + pkt_line(push_command("refs/heads/agent/y") + "\0push-options"s) + "0000"),
             Has("malformed"));
  CHECK_THAT(decided_push(pkt_line("push-cert\0 report-status"s)), Has("is signed"));
  CHECK_THAT(decided_push("0000" + good), Has("data and no command"));
  for (const auto* length : {"0001", "0004", "00zz", "-001"})
    CHECK_THAT(decided_push(good + length), Has("malformed length"));
  CHECK_THAT(decided_push(good), Has("ends within"));
  std::string endless = good;
  while (endless.size() < 300 * KiB) endless += pkt_line(push_command("refs/heads/agent/x"));
  CHECK_THAT(decided_push(endless), Has("over 256 KiB"));
  CHECK_THAT(decided("POST", "https://github.com/acme/docs/git-receive-pack", good + "0000"),
             Has("may only read"));
  CHECK_THAT(
      decided("GET",
              "https://github.com/acme/docs/info/refs?service=git-upload-pack&service=git-receive-pack"),
      Has("does not allow"));
  CHECK_THAT(decided("GET", "http://github.com/acme/app/info/refs?service=git-upload-pack"),
             Has("no rule allows"));
}

TEST_CASE("a pull request is judged by what the GraphQL does") {
  const std::string create =
      "mutation Any($in: CreatePullRequestInput!) { a: createPullRequest(input: $in) { pullRequest { url } } "
      "}";
  const auto with = [&](const Json& changes) {
    Json input{
        {"repositoryId", "R_app"}, {"draft", true}, {"headRefName", "agent/x"}, {"baseRefName", "main"}};
    input.update(changes);
    return decided_graphql(create, {{"in", input}});
  };
  CHECK(with(Json::object()) == passed);
  CHECK(with({{"headRefName", "acme:agent/x"}}) == passed);
  for (const auto& draft : {Json(false), Json("true"), Json(1), Json()})
    CHECK_THAT(with({{"draft", draft}}), Has("must be a draft"));
  for (const auto* head : {"main", "stranger:agent/x", "agent/../main"})
    CHECK_THAT(with({{"headRefName", head}}), Has("starts with"));
  CHECK_THAT(with({{"repositoryId", "R_docs"}}), Has("may only read"));
  CHECK_THAT(with({{"repositoryId", "R_else"}}), Has("is not for one of"));
  CHECK_THAT(with({{"headRepositoryId", "R_else"}}), Has("may not set"));

  const std::string open =
      R"(createPullRequest(input: {repositoryId: "R_app", headRefName: "agent/x", draft: $d}) { clientMutationId })";
  CHECK(decided_graphql("mutation($d: Boolean = true) { ... on Mutation { " + open + " } }") == passed);
  CHECK_THAT(decided_graphql("mutation($d: Boolean = true) { " + open + " }", {{"d", false}}),
             Has("must be a draft"));
  CHECK_THAT(decided_graphql("mutation($d: Boolean = true) { " + open + " }", {{"d", nullptr}}),
             Has("must be a draft"));
  const auto twice = "mutation($d: Boolean = true) { a: " + open + " b: " + open + " }";
  CHECK_THAT(decided_graphql(twice), Has("only one"));
  CHECK_THAT(decided_graphql("mutation($d: Boolean = true) { " + open +
                             " ...F @skip(if: true) } fragment F on M { deleteRef { id } }"),
             Has("'deleteRef' is not allowed"));
  CHECK_THAT(decided_graphql("mutation { createPullRequest(input: {draft: true, draft: false}) { id } }"),
             Has("twice"));
  CHECK_THAT(decided_graphql("{ viewer { id } } #\rmutation { deleteRef { id } }"), Has("comment"));
  CHECK_THAT(decided("POST", "https://api.github.com/graphql?query=mutation", R"({"query":"{viewer{id}}"})"),
             Has("neither a query"));
  CHECK_THAT(
      decided("POST", "https://api.github.com/graphql", R"({"query":"{viewer{id}}","Query":"mutation"})"),
      Has("may not set"));

  const auto rest = [](const std::string& body) {
    return decided("POST", "https://api.github.com/repos/acme/app/pulls", body);
  };
  CHECK(rest(R"({"head":"agent/x","base":"main","draft":true})") == passed);
  CHECK_THAT(rest(R"({"head":"agent/x","draft":true,"draft":false})"), Has("must be a draft"));
  CHECK_THAT(rest(R"({"head":"agent/x","draft":true,"issue":1})"), Has("may not set 'issue'"));
}

TEST_CASE("GraphQL and REST reads stay within the named repositories") {
  const auto within = [](const std::string& fields) {
    return decided_graphql(R"({ repository(owner: "Acme", name: "docs") { )" + fields + " } }");
  };
  CHECK(within("name owner { login } parent { name owner { login } } issues { nodes { body author { login } "
               "} }") == passed);
  for (const auto* fields :
       {"owner { repositories { nodes { name } } }", R"(owner { repository(name: "x") { description } })",
        "parent { object { oid } }",
        "issues { nodes { author { ... on User { issues { nodes { body } } } } } }",
        "issue { timelineItems { nodes { source { title } } } }", "tempCloneToken"})
    CHECK_THAT(within(fields), Has("may lead out"));
  CHECK_THAT(decided_graphql("{ viewer { repositories { totalCount } gists { nodes { files { text } } } } }"),
             Has("may lead out"));
  CHECK_THAT(decided_graphql(R"({ repository: node(id: "R") { id } })"), Has("'node' cannot be held"));
  CHECK_THAT(decided_graphql(R"(query($n: String = "docs") { repository(owner: "acme", name: $n) { id } })",
                             {{"n", "else"}}),
             Has("'acme/else' is not one of"));
  CHECK(decided("GET", "https://api.github.com/repos/acme/docs/contents/a?ref=main") == passed);
  CHECK_THAT(decided("GET", "https://api.github.com/repos/acme/docs/../else/contents/a"),
             Has("is not one of"));
  for (const auto* path :
       {"user/repos", "repos/acme/app/hooks", "repos/acme/app/actions/variables", "repositories/1"})
    CHECK_THAT(decided("GET", std::string{"https://api.github.com/"} + path), Has("does not allow"));
}

TEST_CASE("the links to a listing's other pages name its repository, so that they pass") {
  policy::PolicyMatcher matcher{policy::read_rules({}, {"github-read:acme/docs"}, {}), ""};
  const auto permit = matcher.route({"GET", net::parse_url("https://api.github.com/repos/acme/docs/issues")});
  net::Headers headers;
  headers.set(
      "link",
      R"(<https://api.github.com/repositories/12/issues?page=2>; rel="next", <https://api.github.com/repositories/12/issues?page=9>; rel="last")");
  permit.amend_headers(headers);
  CHECK(
      headers.get("link") ==
      R"(<https://api.github.com/repos/acme/docs/issues?page=2>; rel="next", <https://api.github.com/repos/acme/docs/issues?page=9>; rel="last")");
  CHECK(decided("GET", "https://api.github.com/repos/acme/docs/issues?page=2") == "no error");
}

TEST_CASE("GraphQL past the limits is refused") {
  const auto parse = [](const std::string& text) { return policy::parse_graphql(text, {}); };
  CHECK_FAILS(parse("{ ...A } fragment A on Q { ...A }"), "nested over 32");
  CHECK_FAILS(parse("{ a(b: " + std::string(100'000, '[') + ") }"), "nested over 32");
  std::string bomb = "{ ...F0 } fragment F20 on Q { a }";
  for (int level = 0; level < 20; ++level) {
    const auto next = " ...F" + std::to_string(level + 1);
    bomb.append(" fragment F")
        .append(std::to_string(level))
        .append(" on Q {")
        .append(next)
        .append(next)
        .append(" }");
  }
  CHECK_FAILS(parse(bomb), "over 10000 fields");
  CHECK_FAILS(parse(R"({ a(b: """c""") })"), "block string");
}

TEST_CASE("a merge request must be a plain draft within its project") {
  const auto with = [](const Json& changes, const std::string& project = "acme%2Fsub%2Fapp") {
    Json body{{"title", "Draft: a"},
              {"source_branch", "agent/x"},
              {"target_project_id", 11},
              {"description", "see\n/usr/bin/a"}};
    body.update(changes);
    return decided("POST", "https://gitlab.com/api/v4/projects/" + project + "/merge_requests",
                   wire::dump(body));
  };
  CHECK(with(Json::object()) == passed);
  CHECK(with(Json::object(), "11") == passed);
  CHECK_THAT(with({{"title", "a"}}, "11"), Has("must be a draft"));
  CHECK_THAT(with(Json::object(), "12"), Has("is not one of"));
  CHECK_THAT(with({{"source_branch", "main"}}), Has("starts with"));
  CHECK_THAT(with({{"target_project_id", 12}}), Has("within its project"));
  CHECK_THAT(with({{"labels", "deploy"}}), Has("may not set"));
  for (const auto* text : {"/merge", "a\r\n /READY\r\n", "/title b/c"})
    CHECK_THAT(with({{"description", text}}), Has("quick action"));
  const std::string project = "https://gitlab.com/api/v4/projects/acme%2Fsub%2Fapp";
  CHECK(decided("GET", project + "/repository/files/a%2Fb/raw?ref=main") == passed);
  for (const auto* path : {"/variables", "/pipelines/1/variables.json", "/hooks"})
    CHECK_THAT(decided("GET", project + path), Has("does not allow"));
  CHECK_THAT(decided("GET", project + "/issues?a=b&%73udo=root"), Has("sudo"));
}

}  // namespace sandboxctl::test
