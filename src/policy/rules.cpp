#include "policy/rules.h"

#include "base/names.h"
#include "workspace/glob.h"

namespace sandboxctl::policy {
namespace {

bool matches_pattern(const std::string& pattern, const std::string& path) {
  const auto parts = split(pattern, '/');
  // Otherwise `/items/*` would cover the list at `/items/`.
  if (path.ends_with('/') && parts.back() == "*") return false;
  return workspace::matches_path({parts.begin(), parts.end()}, split(path, '/'));
}

std::string describe_requests(const Rule& rule) {
  return join(rule.methods, ", ") + " " + join(rule.paths, ", ");
}

std::string describe_secret(const Upstream& upstream) {
  const auto& secret = upstream.credential.secret;
  return secret ? ", with the secret " + secret->describe() : "";
}

// One machine often has both a database and a web server, so a service is refused only for the same port. A
// provider's other ports lead to the same repositories.
void refuse_bypass(const Rules& rules, const std::string& host, std::uint16_t only_port) {
  const auto refuse = [&](const std::string& other) {
    fail(ErrorCode::invalid_argument, "TCP to " + host + " would bypass " + other,
         "keep only one of the two for that host");
  };
  for (const auto& rule : rules.allow) {
    if (!rule.is_tcp &&
        rule.covers(
            {.host = host, .port = only_port == 0 && !rule.ports.empty() ? rule.ports.front() : only_port}))
      refuse("the methods and paths of " + rule.name);
  }
  for (const auto& provider : rules.providers) {
    if (provider.url.site.host == host || provider.api_url.site.host == host)
      refuse("the limits of " + provider.name);
  }
  const auto is_there = [&](const Upstream& upstream) {
    return upstream.url.site.host == host && (only_port == 0 || upstream.url.site.port == only_port);
  };
  if (rules.inference && is_there(*rules.inference)) refuse("the limits of 'inference'");
  for (const auto& service : rules.services) {
    if (!service.is_tcp && is_there(service)) refuse("the rules of the service " + service.name);
  }
}

}  // namespace

bool Rule::covers(const net::Site& site) const {
  const bool has_host = host.starts_with('*') ? site.host.ends_with(host.substr(1)) : site.host == host;
  return has_host && (has_every_port || std::ranges::count(ports, site.port) > 0);
}

bool Rule::allows(const Request& request) const {
  const auto& path = request.url.path;
  return !is_tcp &&
         std::ranges::any_of(methods,
                             [&](auto& method) { return method == "*" || method == request.method; }) &&
         (allows_encoded_slashes || !contains(path, "%2F")) &&
         std::ranges::any_of(paths, [&](auto& pattern) { return matches_pattern(pattern, path); });
}

std::vector<const Upstream*> Rules::upstreams() const {
  std::vector<const Upstream*> all;
  if (inference) all.push_back(&*inference);
  for (const auto& provider : providers) all.push_back(&provider);
  for (const auto& service : services) all.push_back(&service);
  return all;
}

std::vector<std::shared_ptr<Secret>> Rules::secrets() const {
  std::vector<std::shared_ptr<Secret>> all;
  for (const auto* upstream : upstreams()) {
    if (upstream->credential.secret) all.push_back(upstream->credential.secret);
  }
  return all;
}

std::vector<std::string> Rules::known_secret_values() const {
  std::vector<std::string> values;
  for (const auto& secret : secrets()) std::ranges::move(secret->known_values(), std::back_inserter(values));
  return values;
}

std::string parse_host_pattern(std::string_view text) {
  if (text == "*") return "*";
  const std::string wildcard = text.starts_with("*.") ? "*." : "";
  const auto name = text.substr(wildcard.size());
  if (name.find_first_of("*/") != std::string_view::npos || (contains(name, ":") && !name.ends_with(']'))) {
    fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a host",
         "write example.com or *.example.com; 'port' and 'paths' are keys of their own");
  }
  return wildcard + net::parse_site(name, true).host;
}

std::string parse_path_pattern(std::string_view text) {
  const auto mixes_stars = [](std::string_view part) { return part != "**" && contains(part, "**"); };
  if (!text.starts_with('/') || contains(text, "?") || std::ranges::any_of(split(text, '/'), mixes_stars)) {
    fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a pattern for paths",
         "start with '/', and give no query; * stays within a segment, and ** is a whole segment for any "
         "number");
  }
  return net::normal_path(text);
}

std::string parse_method(std::string_view text) {
  std::string method{text};
  for (auto& letter : method) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  for (const auto known : split("GET HEAD POST PUT PATCH DELETE OPTIONS WEBSOCKET *", ' ')) {
    if (method == known) return method;
  }
  fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a method",
       "use GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS, WEBSOCKET, or '*' for all");
}

bool parse_protocol(std::string_view text) { return names<bool>("http", "tcp").parse(text, "a protocol"); }

void check_tcp_rules(const Rules& rules) {
  for (const auto& rule : rules.allow) {
    if (!rule.is_tcp) continue;
    if (rule.host.starts_with('*'))
      fail(ErrorCode::invalid_argument, "a TCP rule cannot have the wildcard " + rule.host, "name each host");
    refuse_bypass(rules, rule.host, 0);
  }
  for (const auto& service : rules.services) {
    if (service.is_tcp) refuse_bypass(rules, service.url.site.host, service.url.site.port);
  }
}

std::string describe(const Rule& rule) {
  std::vector<std::string> ports;
  std::ranges::transform(rule.ports, std::back_inserter(ports),
                         [](auto port) { return std::to_string(port); });
  return (rule.is_tcp ? "TCP" : describe_requests(rule)) + " on " + rule.host +
         (rule.ports == Rule{}.ports ? "" : ":" + join(ports, ","));
}

std::vector<std::string> describe(const Rules& rules) {
  std::vector<std::string> lines;
  lines.reserve(rules.allow.size());
  for (const auto& rule : rules.allow) lines.push_back(rule.name + ": " + describe(rule));
  for (const auto& provider : rules.providers) {
    lines.push_back(
        provider.name + ": " + join(provider.repositories, ", ") + " on " + provider.url.site.text() +
        (provider.publishes ? ", branches " + provider.branch_prefix + "*" : "") + describe_secret(provider));
  }
  if (const auto& inference = rules.inference) {
    const auto& maximum = inference->max_requests;
    lines.push_back("inference: " + (inference->model.empty() ? "any model" : inference->model) + " at " +
                    inference->url.text() + (maximum ? ", " + std::to_string(*maximum) + " requests" : "") +
                    describe_secret(*inference));
  }
  for (const auto& service : rules.services) {
    if (const auto& site = service.url.site; service.is_tcp)
      lines.push_back("services." + service.name + ": TCP on " + service.name +
                      ".local:" + std::to_string(site.port) + ", which is " + site.address());
    for (const auto& rule : service.rules) {
      lines.push_back(rule.name + ": " + describe_requests(rule) + " on " + service.name +
                      ".local, which is " + service.url.text() + describe_secret(service));
    }
  }
  if (rules.filesystem)
    lines.push_back(std::string{"filesystem: Landlock, "} +
                    (rules.filesystem->is_strict ? "strict" : "best-effort"));
  return lines;
}

}  // namespace sandboxctl::policy
