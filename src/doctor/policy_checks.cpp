#include "doctor/policy_checks.h"

#include "gateway/upstreams.h"
#include "lifecycle/gateway/admission.h"
#include "wire/url.h"

namespace sandboxctl::doctor {
namespace {

std::string try_repository(const policy::Provider& provider, const std::string& repository) {
  const auto& api = provider.api_url;
  const auto path = provider.brand == policy::Brand::github ? "/repos/" + repository
                                                            : "/projects/" + wire::percent_encode(repository);
  const net::Url url{api.site, net::normal_path(api.prefix() + path)};
  int status = 0;
  try {
    status = gateway::ask(net::host_network(), provider, {"GET", url}).status;
  } catch (const net::TransportError& error) {
    fail(ErrorCode::io_error, "cannot reach " + api.site.text() + ": " + error.what(),
         "check 'url', 'api_url' and 'ca_file', and the host's proxy variables");
  }
  if (status == 200) return "the token can read " + repository;
  fail(ErrorCode::unauthorized, api.site.host + " answers " + std::to_string(status) + " for " + repository,
       status == 401 ? "renew the token" : "check the repository's name, and give the token access to it");
}

}  // namespace

std::vector<Finding> examine_policy(const DoctorOptions& options, int landlock_abi) {
  std::vector<Finding> findings;
  const auto attempt = [&](const char* check, const std::function<std::string()>& work) {
    try {
      findings.push_back({check, Verdict::ok, work()});
    } catch (const Error& error) {
      findings.push_back({check, Verdict::failed, error.what(), error.hint()});
    }
    return findings.back().verdict == Verdict::ok;
  };
  policy::Rules rules;
  attempt("policy", [&] {
    rules = lifecycle::rules_of({.policy = options.policy, .providers = options.providers});
    if (rules.filesystem && rules.filesystem->is_strict && landlock_abi == 0)
      fail(ErrorCode::unsupported, "it is strict, and there is no Landlock", "write 'landlock: best-effort'");
    return "it is valid";
  });
  std::vector<const policy::Secret*> readable;
  for (const auto& secret : rules.secrets()) {
    const auto read = [&] {
      return secret->value().empty() ? "" : "the secret " + secret->describe() + " can be read";
    };
    if (attempt("secret", read)) readable.push_back(secret.get());
  }
  for (const auto& provider : rules.providers) {
    if (std::ranges::count(readable, provider.credential.secret.get()) == 0) continue;
    for (const auto& repository : provider.repositories)
      attempt("provider", [&] { return try_repository(provider, repository); });
  }
  return findings;
}

}  // namespace sandboxctl::doctor
