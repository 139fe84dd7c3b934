// Ready-made rules, for GET and HEAD only.
#include <array>

#include "policy/rules.h"

namespace sandboxctl::policy {
namespace {

struct RegistryHost {
  std::string_view registry;
  const char* host;
  const char* path = "/**";
};

constexpr auto registry_hosts = std::to_array<RegistryHost>({
    {"alpine", "dl-cdn.alpinelinux.org"},
    {"azurelinux", "packages.microsoft.com", "/azurelinux/**"},
    {"conda-forge", "conda.anaconda.org", "/conda-forge/**"},
    {"crates", "index.crates.io"},
    {"crates", "static.crates.io"},
    {"debian", "deb.debian.org"},
    {"debian", "security.debian.org"},
    {"go", "proxy.golang.org"},
    {"go", "sum.golang.org"},
    {"go", "storage.googleapis.com", "/proxy-golang-org-prod/**"},
    {"huggingface", "huggingface.co"},
    {"huggingface", "*.huggingface.co"},
    {"huggingface", "hf.co"},
    {"huggingface", "*.hf.co"},
    {"maven", "repo.maven.apache.org"},
    {"maven", "repo1.maven.org"},
    {"nodejs", "nodejs.org", "/dist/**"},
    {"nodejs", "nodejs.org", "/download/**"},
    {"npm", "registry.npmjs.org"},
    {"npm", "registry.yarnpkg.com"},
    {"pypi", "pypi.org"},
    {"pypi", "files.pythonhosted.org"},
    {"rubygems", "rubygems.org"},
    {"rubygems", "index.rubygems.org"},
    {"ubuntu", "archive.ubuntu.com"},
    {"ubuntu", "*.archive.ubuntu.com"},
    {"ubuntu", "ports.ubuntu.com"},
    {"ubuntu", "security.ubuntu.com"},
});

// npm asks for @scope%2Fname, and Hugging Face for the revision refs%2Fpr%2F1.
Rule rule_for(const RegistryHost& entry) {
  return {.name = "registry " + std::string{entry.registry},
          .host = entry.host,
          .paths = {entry.path},
          .allows_encoded_slashes = entry.registry == "npm" || entry.registry == "huggingface"};
}

}  // namespace

std::vector<Rule> registry_rules(std::string_view name) {
  std::vector<Rule> rules;
  std::vector<std::string> known;
  for (const auto& entry : registry_hosts) {
    if (entry.registry == name) rules.push_back(rule_for(entry));
    if (known.empty() || known.back() != entry.registry) known.emplace_back(entry.registry);
  }
  if (!rules.empty()) return rules;
  fail(ErrorCode::invalid_argument, in_quotes(printable(name)) + " is not a registry",
       "use one of: " + join(known, ", "));
}

std::optional<std::string> registry_for(const Request& request) {
  for (const auto& entry : registry_hosts) {
    const auto rule = rule_for(entry);
    if (rule.covers(request.url.site) && rule.allows(request)) return std::string{entry.registry};
  }
  return std::nullopt;
}

}  // namespace sandboxctl::policy
