#include "policy/profiles.h"

#include "base/names.h"
#include "policy/scm/push.h"

namespace sandboxctl::policy {
namespace {

enum class Profile { none, github_read, github_publish, gitlab_read, gitlab_publish };

constexpr auto profile_names =
    names<Profile>("none", "github-read", "github-publish", "gitlab-read", "gitlab-publish");

// The path of `https://[login@]host[:port]/path`, `ssh://...` or `[user@]host:path`, if it is on that host.
std::optional<std::string> path_on(const net::Url& base, std::string_view remote) {
  const auto scheme = remote.find("://");
  const bool is_url = scheme != std::string_view::npos;
  const auto prefix = remote.starts_with("http") && is_url ? base.prefix() : "";
  if (is_url) remote.remove_prefix(scheme + 3);
  auto host = remote.substr(0, remote.find(is_url ? '/' : ':'));
  const auto path =
      (is_url ? "" : "/") + std::string{remote.substr(std::min(host.size() + !is_url, remote.size()))};
  host = host.substr(host.rfind('@') + 1);
  if (lower_case(host.substr(0, host.find(':'))) != base.site.host || !path.starts_with(prefix + "/") ||
      path.size() == prefix.size() + 1)
    return std::nullopt;
  return path.substr(prefix.size() + 1);
}

}  // namespace

std::optional<Provider> provider_for(std::string_view profile) {
  if (profile_names.parse(profile, "a profile") == Profile::none) return std::nullopt;
  Provider provider;
  provider.name = profile;
  provider.publishes = profile.ends_with("-publish");
  provider.brand = profile.starts_with("github") ? Brand::github : Brand::gitlab;
  SecretSource source{.variables = {"GITHUB_TOKEN", "GH_TOKEN"}};
  if (provider.brand == Brand::gitlab) {
    source.variables = {"GITLAB_TOKEN"};
    provider.credential.headers.emplace_back("private-token");
  }
  provider.credential.secret = std::make_shared<Secret>(std::move(source));
  move_provider(provider, net::parse_url(provider.brand == Brand::github ? "https://github.com"
                                                                         : "https://gitlab.com"));
  return provider;
}

void move_provider(Provider& provider, const net::Url& url) {
  provider.url = url;
  // Providers on one host share a placeholder, since gh and glab have one variable for it.
  provider.credential.label = "provider " + url.site.text();
  if (provider.brand == Brand::gitlab) {
    provider.api_url = {url.site, url.prefix() + "/api/v4"};
    provider.credential.variables = {"GITLAB_TOKEN"};
  } else if (url.site.host == "github.com" || url.site.host.ends_with(".ghe.com")) {
    provider.api_url = {{url.site.is_tls, "api." + url.site.host, url.site.port}};
    provider.credential.variables = {"GH_TOKEN", "GITHUB_TOKEN"};
  } else {
    provider.api_url = {url.site, url.prefix() + "/api/v3"};
    provider.credential.variables = {"GH_ENTERPRISE_TOKEN"};
  }
}

std::string parse_repository(const Provider& provider, std::string_view text) {
  auto name = lower_case(text.substr(0, text.size() - (text.ends_with('/') ? 1 : 0)));
  if (name.ends_with(".git")) name.resize(name.size() - 4);
  const auto parts = split(name, '/');
  const auto is_name = [](std::string_view part) {
    return !part.empty() && part != "." && part != ".." && part != "-" &&
           part.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string_view::npos;
  };
  if (parts.size() < 2 || (parts.size() > 2 && provider.brand == Brand::github) ||
      !std::ranges::all_of(parts, is_name)) {
    fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a repository",
         "write OWNER/NAME, with no host and no wildcard");
  }
  return name;
}

std::string parse_branch_prefix(std::string_view text) {
  if (text.empty() || text.starts_with("refs/") || !is_plain_branch(std::string{text} + "x")) {
    fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not the start of a branch's name",
         "write one such as agent/");
  }
  return std::string{text};
}

std::vector<std::string> repositories_among(const Provider& provider,
                                            const std::vector<std::string>& remotes) {
  std::vector<std::string> repositories;
  for (const auto& remote : remotes) {
    if (const auto path = path_on(provider.url, remote))
      repositories.push_back(parse_repository(provider, *path));
  }
  if (!repositories.empty()) return repositories;
  fail(ErrorCode::invalid_argument,
       provider.name + " names no repository, and no mount has its origin on " + provider.url.site.host,
       "write --provider " + provider.name +
           ":OWNER/NAME, or give 'repos' in the policy; a self-managed host "
           "needs 'url' there");
}

}  // namespace sandboxctl::policy
