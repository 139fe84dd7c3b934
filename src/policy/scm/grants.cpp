#include "policy/scm/grants.h"

#include "policy/limits.h"
#include "policy/scm/push.h"

namespace sandboxctl::policy {
namespace {

bool names_repository(const Provider& provider, const std::string& repository) {
  return std::ranges::count(provider.repositories, lower_case(repository)) > 0;
}

}  // namespace

const Provider& Grants::reader_of(const std::string& repository) const {
  for (const auto* provider : providers_) {
    if (names_repository(*provider, repository)) return *provider;
  }
  deny("the repository " + in_quotes(repository) + " is not one of this sandbox's",
       "add " + repository + " to the 'repos' of " + any().name);
}

const Provider& Grants::publisher_of(const std::string& repository) const {
  for (const auto* provider : providers_) {
    if (provider->publishes && names_repository(*provider, repository)) return *provider;
  }
  const auto& profile = reader_of(repository).name;
  deny("this sandbox may only read " + repository + ", under " + profile,
       "profile: " + profile.substr(0, profile.find('-')) + "-publish");
}

void Grants::deny_unknown(const Request& request) const {
  deny(any().name + " does not allow " + request.method + " " + request.url.site.text() + request.url.path,
       "an 'allow' rule passes it without the secret, and an entry in 'services' with it");
}

Permit permit_for(const Provider& provider, const Request& request) {
  return {.rule = provider.name, .request = request, .upstream = &provider};
}

void inspect_json(Permit& permit, std::string condition,
                  std::function<void(Permit&, Inspection&, const wire::Json&)> check) {
  auto& request = permit.request;
  // A server may merge the query into the body, or read a body of another type in another way.
  if (!request.url.query.empty() || request.headers.count("content-encoding") > 0)
    deny("this request may have neither a query nor a compressed body");
  const bool is_lfs = request.headers.get("content-type").starts_with("application/vnd.git-lfs+json");
  request.headers.set("content-type", is_lfs ? "application/vnd.git-lfs+json" : "application/json");
  permit.condition = std::move(condition);
  permit.max_body = permit.inspected_bytes = limits::api_body;
  permit.inspect = [check = std::move(check)](Permit& self, Inspection& inspection) {
    const auto json = wire::parse_json(inspection.read_all(limits::api_body), ErrorCode::invalid_argument);
    if (!json.is_object()) deny("the body must be one JSON object, not a batch");
    check(self, inspection, json);
    self.body = wire::dump(json);
  };
}

void require_only_keys(const wire::Json& object, std::string_view names) {
  for (const auto& member : object.items()) {
    if (!is_among(member.key(), names))
      deny("the request may not set " + in_quotes(member.key().substr(0, 100)));
  }
}

std::string text_in(const wire::Json& object, const std::string& key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

void require_own_branch(const Provider& provider, const std::string& repository, std::string head) {
  const auto owner = lower_case(repository.substr(0, repository.find('/'))) + ":";
  if (provider.brand == Brand::github && lower_case(head).starts_with(owner)) head.erase(0, owner.size());
  if (!head.starts_with(provider.branch_prefix) || !is_plain_branch(head))
    deny_beyond_publishing("the request must come from a branch that starts with " + provider.branch_prefix);
}

void deny_beyond_publishing(const std::string& reason) {
  deny(reason, "no profile allows more than a push under 'branch_prefix', and a draft from there");
}

std::optional<std::string> path_below(const net::Url& base, const net::Url& url) {
  const auto prefix = base.prefix();
  if (url.site != base.site || !(url.path + "/").starts_with(prefix + "/")) return std::nullopt;
  return url.path.substr(prefix.size());
}

}  // namespace sandboxctl::policy
