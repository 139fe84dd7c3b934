#include "policy/scm/forges.h"

#include "base/sha256.h"
#include "policy/limits.h"
#include "policy/scm/grants.h"

namespace sandboxctl::policy {
namespace {

// GitHub Enterprise has REST at /api/v3, and this at /api/graphql.
bool is_github_graphql(const Provider& provider, const net::Url& url) {
  auto prefix = provider.api_url.prefix();
  if (prefix.ends_with("/v3")) prefix.resize(prefix.size() - 3);
  return provider.brand == Brand::github && url.site == provider.api_url.site &&
         url.path == prefix + "/graphql";
}

Permit route_on_host(const Grants& grants, const Request& request) {
  const auto& provider = grants.any();
  if (is_github_graphql(provider, request.url)) return route_github_graphql(grants, request);
  if (const auto path = path_below(provider.api_url, request.url)) {
    return provider.brand == Brand::github ? route_github_rest(grants, request, *path)
                                           : route_gitlab(grants, request, *path);
  }
  if (const auto path = path_below(provider.url, request.url)) return route_git(grants, request, *path);
  grants.deny_unknown(request);
}

}  // namespace

std::optional<Permit> Forges::route(const Request& request) {
  const auto& site = request.url.site;
  std::vector<const Provider*> on_host;
  for (const auto& provider : providers_) {
    if (provider.url.site == site || provider.api_url.site == site) on_host.push_back(&provider);
  }
  if (on_host.empty()) return follow_link(request);

  if (request.method == websocket_method) deny("a provider takes no WebSocket");
  const Grants grants{on_host};
  Permit permit;
  try {
    permit = route_on_host(grants, request);
  } catch (const Error&) {
    auto link = follow_link(request);
    if (!link) throw;
    link->upstream = &grants.any();
    return link;
  }
  // Archives, release assets and large files lie on other hosts.
  if (request.only_reads()) permit.on_redirect = [this](const std::string& url) { note_link(url); };
  if (request.method == "POST" && request.url.path.ends_with("/info/lfs/objects/batch"))
    permit.amend_reply = [this, request](auto reply) { return amend_lfs_batch(request, reply); };
  return permit;
}

std::optional<Permit> Forges::follow_link(const Request& request) {
  const std::scoped_lock lock{mutex_};
  if (links_.empty() || !request.only_reads() || !links_.contains(sha256_hex(request.url.text())))
    return std::nullopt;
  return Permit{.rule = "a provider's link", .request = request, .is_signed_link = true};
}

bool Forges::has_link_to(const std::string& host) const {
  const std::scoped_lock lock{mutex_};
  return linked_hosts_.contains(host);
}

void Forges::note_link(const std::string& url) try {
  const auto parsed = net::parse_url(url);
  const auto hash = sha256_hex(parsed.text());
  const std::scoped_lock lock{mutex_};
  if (linked_hosts_.size() < limits::links) linked_hosts_.insert(parsed.site.host);
  if (links_.insert(hash).second) links_by_age_.push_back(hash);
  if (links_.size() <= limits::links) return;
  links_.erase(links_by_age_.front());
  links_by_age_.pop_front();
} catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): such a link is denied when it is followed
}

std::string Forges::amend_lfs_batch(const Request& request, std::string_view reply) {
  auto json = wire::parse_json(reply, ErrorCode::protocol_error);
  if (!json.contains("objects")) return std::string{reply};
  const wire::Json::json_pointer download{"/actions/download"};
  for (auto& object : json["objects"]) {
    if (!object.contains(download) || !object[download].is_object()) continue;
    const auto href = text_in(object[download], "href");
    note_link(href);
    // GitLab hands back the login that it was sent, for its own links. The client needs its placeholder
    // there.
    const wire::Json::json_pointer login{"/actions/download/header/Authorization"};
    if (object.contains(login) && href.starts_with(request.url.site.text() + "/") &&
        contains(href, "/gitlab-lfs/"))
      object[login] = request.headers.get("authorization");
  }
  return wire::dump(json);
}

}  // namespace sandboxctl::policy
