#include "policy/matcher.h"

#include <set>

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

std::string host_argument(const net::Site& site) {
  return site.port == 443 || site.port == 80 ? net::Site{.host = site.host}.authority() : site.address();
}

std::string arguments_that_would_allow(const Request& request) {
  return host_argument(request.url.site) +
         (request.only_reads() ? ""
                               : " --method " + request.method + " --path " + shell_quote(request.url.path));
}

// Some clients know no other address for their model.
bool is_usual_model_host(const std::string& host) {
  return host == "api.openai.com" || host == "api.anthropic.com";
}

std::string nothing_allows(const Request& request) {
  return "no rule allows " + request.method + " " + request.url.site.text() + request.url.path;
}

Permit to_service(const UpstreamService& service, Request request) {
  if (service.is_tcp)
    deny(service.name + ".local takes only TCP, at port " + std::to_string(service.url.site.port));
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
  refuse_if_denied(site);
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
  if (auto permit = answer_for_login(request)) return std::move(*permit);
  const auto allow = rules_for(site);
  const auto rule = std::ranges::find_if(allow, [&](const Rule& one) { return one.allows(request); });
  try {
    if (auto permit = forges_.route(request)) return std::move(*permit);
  } catch (const Error&) {
    // It can still go without the provider's secret.
    if (rule == allow.end()) throw;
  }
  const bool is_for_model =
      inference_ && is_usual_model_host(site.host) && request.url.path.starts_with("/v1/");
  if (is_for_model && (rule == allow.end() || Placeholders::are_in(request.headers))) {
    refuse_if_denied({.host = inference_host});
    return inference_->route(request);
  }
  if (rule != allow.end()) return {.rule = rule->name, .request = request};
  if (site.host.ends_with(".local"))
    deny(nothing_allows(request),
         "services: {" + site.host.substr(0, site.host.size() - 6) + ": {url: URL}}");
  throw LiftableDenial{nothing_allows(request), rule_that_would_allow(request),
                       arguments_that_would_allow(request)};
}

// An agent that refreshes its placeholder gets it back, and the real token is refreshed on the host.
std::optional<Permit> PolicyMatcher::answer_for_login(const Request& request) const {
  for (const auto* upstream : rules.upstreams()) {
    const auto& secret = upstream->credential.secret;
    if (!secret || !secret->source.login || request.method != "POST") continue;
    const auto& url = secret->source.login->token_url;
    if (url.site != request.url.site || url.path != request.url.path) continue;
    const auto placeholder = placeholders.of(upstream->credential);
    const wire::Json tokens{{"access_token", placeholder},
                            {"refresh_token", placeholder},
                            {"token_type", "Bearer"},
                            {"expires_in", 365 * 24 * 3600}};
    return Permit{.rule = "the login's placeholders", .answer = Answer{200, wire::dump(tokens)}};
  }
  return std::nullopt;
}

void PolicyMatcher::set_changes(std::vector<RuleChange> changes) {
  const std::scoped_lock lock{changes_mutex_};
  changes_ = std::move(changes);
}

bool PolicyMatcher::is_denied(const net::Site& site) const {
  const std::scoped_lock lock{changes_mutex_};
  const auto latest =
      std::find_if(changes_.rbegin(), changes_.rend(), [&](auto& one) { return one.rule.covers(site); });
  return latest != changes_.rend() && latest->is_denial;
}

void PolicyMatcher::refuse_if_denied(const net::Site& site) const {
  if (is_denied(site)) throw LiftableDenial{"the user has denied " + site.address(), "", host_argument(site)};
}

std::vector<Rule> PolicyMatcher::rules_for(const net::Site& site) const {
  std::vector<Rule> found;
  const std::scoped_lock lock{changes_mutex_};
  for (const auto& change : changes_) {
    if (!change.rule.covers(site)) continue;
    if (change.is_denial) found.clear();
    if (!change.is_denial) found.push_back(change.rule);
  }
  std::ranges::copy_if(rules.allow, std::inserter(found, found.begin()),
                       [&](const Rule& rule) { return rule.covers(site); });
  return found;
}

std::optional<TcpPermit> PolicyMatcher::route_tcp(const net::Site& site) const {
  if (is_denied(site) || (rules.only_hosts && std::ranges::none_of(*rules.only_hosts, [&](auto& one) {
                            return one.covers(site);
                          })))
    return std::nullopt;
  for (const auto& service : rules.services) {
    if (service.is_tcp && site.host == service.name + ".local" && site.port == service.url.site.port)
      return TcpPermit{"services." + service.name, service.url.site, &service};
  }
  for (const auto& rule : rules_for(site)) {
    if (rule.is_tcp) return TcpPermit{rule.name, {false, site.host, site.port}};
  }
  return std::nullopt;
}

bool PolicyMatcher::has_http_rule(const net::Site& site) const {
  const auto is_there = [&](const Provider& one) {
    return one.url.site.address() == site.address() || one.api_url.site.address() == site.address();
  };
  return !rules_for(site).empty() || std::ranges::any_of(rules.providers, is_there);
}

std::vector<std::uint16_t> PolicyMatcher::open_ports(const std::string& host) const {
  std::set<std::uint16_t> ports;
  const auto add_rule = [&](const Rule& rule) {
    for (const auto port : rule.ports) {
      if (rule.covers({.host = host, .port = port})) ports.insert(port);
    }
  };
  const auto add_site = [&](const net::Site& site) {
    if (site.host == host) ports.insert(site.port);
  };
  std::ranges::for_each(rules.allow, add_rule);
  {
    const std::scoped_lock lock{changes_mutex_};
    for (const auto& change : changes_) {
      if (!change.is_denial) add_rule(change.rule);
    }
  }
  if (inference_) add_rule({.host = is_usual_model_host(host) ? host : inference_host});
  for (const auto& service : rules.services)
    add_rule({.host = service.name + ".local",
              .ports = service.is_tcp ? std::vector{service.url.site.port} : Rule{}.ports});
  for (const auto& provider : rules.providers)
    std::ranges::for_each(std::array{provider.url.site, provider.api_url.site}, add_site);
  for (const auto& secret : rules.secrets()) {
    if (secret->source.login) add_site(secret->source.login->token_url.site);
  }
  if (forges_.has_link_to(host)) ports.insert(443);
  if (ports.empty()) {
    if (host.ends_with(".local"))
      deny("no service has that name", "services: {" + host.substr(0, host.size() - 6) + ": {url: URL}}");
    throw LiftableDenial{"no rule names " + host, rule_that_would_allow({.url = {{.host = host}}}), host};
  }
  const net::Site first{.host = host, .port = *ports.begin()};
  std::erase_if(ports, [&](auto port) { return is_denied({.host = host, .port = port}); });
  if (ports.empty()) refuse_if_denied(first);
  return {ports.begin(), ports.end()};
}

LiftableDenial denial_of_tcp(const net::Site& site) {
  const auto port = std::to_string(site.port);
  if (site.host.ends_with(".local")) {
    return {"no rule allows TCP to " + site.address(),
            "services: {" + site.host.substr(0, site.host.size() - 6) + ": {url: 'tcp://HOST:" + port + "'}}",
            ""};
  }
  return {"no rule allows TCP to " + site.address(),
          "allow: [{host: " + wire::dump(net::Site{.host = site.host}.authority()) + ", port: " + port +
              ", protocol: tcp}]",
          site.address() + " --protocol tcp"};
}

Permit PolicyMatcher::route(const Request& request) {
  refuse_overrides(request);
  auto permit = find_permit(request);
  if (permit.answer) return permit;
  if (permit.upstream == nullptr || permit.is_signed_link) {
    placeholders.check(request, nullptr);
    return permit;
  }
  auto credential = permit.upstream->credential;
  // Its clients use either, whatever the model's own server wants.
  if (permit.rule == inference_rule) credential.headers = {"authorization", "x-api-key"};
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
