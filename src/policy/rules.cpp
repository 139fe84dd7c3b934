#include "policy/rules.h"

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

}  // namespace

bool Rule::covers(const net::Site& site) const {
  const bool has_host = host.starts_with('*') ? site.host.ends_with(host.substr(1)) : site.host == host;
  return has_host && (has_every_port || std::ranges::count(ports, site.port) > 0);
}

bool Rule::allows(const Request& request) const {
  const auto& path = request.url.path;
  return std::ranges::any_of(methods,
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
  for (const auto known : split("GET HEAD POST PUT PATCH DELETE OPTIONS *", ' ')) {
    if (method == known) return method;
  }
  fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a method",
       "use GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS, or '*' for all");
}

std::vector<std::string> describe(const Rules& rules) {
  std::vector<std::string> lines;
  lines.reserve(rules.allow.size());
  for (const auto& rule : rules.allow)
    lines.push_back(rule.name + ": " + describe_requests(rule) + " on " + rule.host);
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
