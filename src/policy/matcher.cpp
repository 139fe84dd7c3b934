#include "policy/matcher.h"

#include "wire/json.h"

namespace sandboxctl::policy {
namespace {

// With one of these, a server may act on another method, path, host or user than the rule was matched with.
void refuse_overrides(const Request& request) {
  constexpr auto overrides =
      "x-http-method-override x-http-method x-method-override x-original-url x-rewrite-url x-forwarded-host "
      "sudo";
  static const auto names = split(overrides, ' ');
  for (const auto& header : request.headers.all) {
    auto name = lower_case(header.name);
    std::ranges::replace(name, '_', '-');
    if (std::ranges::count(names, name) > 0) deny("the header " + header.name + " is never passed on");
  }
}

// As it would stand in the policy.
std::string keys_for(const Request& request) {
  const auto& path = request.url.path;
  return (request.only_reads() ? "" : "methods: [" + request.method + "], ") + "paths: [" + wire::dump(path) +
         "]" + (contains(path, "%2F") ? ", encoded_slashes: true" : "");
}

std::string rule_that_would_allow(const Request& request) {
  if (const auto registry = registry_for(request)) return "registries: [" + *registry + "]";
  const auto& site = request.url.site;
  const auto port = site.port == 443 || site.port == 80 ? "" : "port: " + std::to_string(site.port) + ", ";
  return "allow: [{host: " + wire::dump(net::Site{.host = site.host}.authority()) + ", " + port +
         keys_for(request) + "}]";
}

std::string nothing_allows(const Request& request) {
  return "no rule allows " + request.method + " " + request.url.site.text() + request.url.path;
}

Permit to_service(const UpstreamService& service, Request request) {
  const auto rule = std::ranges::find_if(service.rules, [&](const Rule& one) { return one.allows(request); });
  if (rule == service.rules.end())
    deny(nothing_allows(request), "services." + service.name + ".rules: [{" + keys_for(request) + "}]");
  request.url.site = service.url.site;
  request.url.path.insert(0, service.url.prefix());
  const auto& credential = service.credential;
  return {.rule = rule->name,
          .request = std::move(request),
          .upstream = &service,
          .secret_header = credential.variables.empty() ? credential.headers.front() : ""};
}

}  // namespace

PolicyMatcher::PolicyMatcher(Rules given_rules, const std::string& seed,
                             const std::filesystem::path& request_count)
    : rules(std::move(given_rules)), placeholders(seed), forges_(rules.providers) {
  if (rules.inference) inference_.emplace(*rules.inference, request_count);
}

Permit PolicyMatcher::find_permit(const Request& request) {
  const auto& site = request.url.site;
  if (site.host == inference_host) {
    if (!inference_) deny("this sandbox has no model", "inference: {url: URL, secret: {env: NAME}}");
    return inference_->route(request);
  }
  if (rules.only_hosts &&
      std::ranges::none_of(*rules.only_hosts, [&](const Rule& one) { return one.covers(site); }))
    deny("the task's network mode does not allow " + site.host, "add it to allowed_hosts in task.toml");
  for (const auto& service : rules.services) {
    if (site.host == service.name + ".local") return to_service(service, request);
  }
  const auto rule = std::ranges::find_if(
      rules.allow, [&](const Rule& one) { return one.covers(site) && one.allows(request); });
  try {
    if (auto permit = forges_.route(request)) return std::move(*permit);
  } catch (const Error&) {
    // It can still go without the provider's secret.
    if (rule == rules.allow.end()) throw;
  }
  if (rule != rules.allow.end()) return {.rule = rule->name, .request = request};
  if (site.host.ends_with(".local"))
    deny(nothing_allows(request),
         "services: {" + site.host.substr(0, site.host.size() - 6) + ": {url: URL}}");
  deny(nothing_allows(request), rule_that_would_allow(request));
}

Permit PolicyMatcher::route(const Request& request) {
  refuse_overrides(request);
  auto permit = find_permit(request);
  if (permit.upstream == nullptr || permit.is_signed_link) {
    placeholders.check(request, nullptr);
    return permit;
  }
  auto credential = permit.upstream->credential;
  // Its clients use either, whatever the model's own server wants.
  if (request.url.site.host == inference_host) credential.headers = {"authorization", "x-api-key"};
  placeholders.check(request, &credential);
  return permit;
}

bool PolicyMatcher::receives_secrets(const net::Site& site) const {
  const auto is_there = [&](const Upstream* upstream) { return upstream->url.site.host == site.host; };
  const auto has_api_there = [&](const Provider& provider) {
    return provider.api_url.site.host == site.host;
  };
  return std::ranges::any_of(rules.upstreams(), is_there) ||
         std::ranges::any_of(rules.providers, has_api_there);
}

}  // namespace sandboxctl::policy
