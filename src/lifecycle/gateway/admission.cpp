#include "lifecycle/gateway/admission.h"

#include <future>

#include <sandboxctl/sandboxctl.h>

#include "base/environment.h"
#include "base/socket.h"
#include "document/source_file.h"
#include "gateway/upstream_connection.h"
#include "policy/limits.h"
#include "policy/matcher.h"
#include "policy/policy_file.h"
#include "wire/url.h"
#include "workspace/git_config.h"
#include "workspace/repository.h"

namespace sandboxctl {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> origins_of(const std::vector<Mount>& mounts) {
  std::vector<std::string> origins;
  for (const auto& mount : mounts) {
    const auto repository = workspace::Repository::holding(fs::weakly_canonical(fs::absolute(mount.host)));
    if (!repository) continue;
    const auto found = repository->try_git({"config", "--get", "remote.origin.url"});
    if (found.status == 0) origins.push_back(workspace::without_logins(trim(found.out)));
  }
  return origins;
}

// With no sandbox in view, this folder stands in for its mount.
policy::Rules rules_in_view(Spec spec) {
  if (spec.mounts.empty()) spec.mounts.push_back({"."});
  return lifecycle::plan_for(spec).rules();
}

std::string try_repository(const policy::Provider& provider, const std::string& repository) {
  const auto& api = provider.api_url;
  const auto path = provider.brand == policy::Brand::github ? "/repos/" + repository
                                                            : "/projects/" + wire::percent_encode(repository);
  const net::Url url{api.site, net::normal_path(api.prefix() + path)};
  const auto ask = [&] {
    block_sigpipe();
    return gateway::ask(net::host_network(), provider, {"GET", url}).status;
  };
  int status = 0;
  try {
    status = std::async(std::launch::async, ask).get();
  } catch (const net::TransportError& error) {
    fail(ErrorCode::io_error, "cannot reach " + api.site.text() + ": " + error.what(),
         "check 'url', 'api_url' and 'ca_file', and the host's proxy variables");
  }
  if (status == 200) return "the token can read " + repository;
  fail(ErrorCode::unauthorized, api.site.host + " answers " + std::to_string(status) + " for " + repository,
       status == 401 ? "renew the token" : "check the repository's name, and give the token access to it");
}

}  // namespace

lifecycle::GatewayPlan lifecycle::plan_for(const Spec& spec) {
  GatewayPlan plan{.policy = spec.policy.value_or(Policy{}), .providers = spec.providers};
  if (spec.bridge) plan.bridge = {spec.bridge->url, fs::current_path() / spec.bridge->token_file};
  policy::read_rules(plan.policy, plan.providers, [&] { return plan.remotes = origins_of(spec.mounts); });
  // The gateway runs in another folder.
  plan.policy.file = fs::absolute(plan.policy.file.empty() ? "policy" : plan.policy.file);
  return plan;
}

void lifecycle::refuse_exposure(const Spec& spec, const policy::Secret& secret) {
  const auto& source = secret.source;
  for (const auto& mount : spec.mounts) {
    if (!source.file.empty() && workspace::is_within(fs::weakly_canonical(source.file), mount.host))
      workspace::refuse_mount(mount, "it holds the secret " + secret.describe(),
                              "keep that file outside all mounts");
  }
  for (const auto& name : source.variables) {
    const auto value = variable(name.c_str()).value_or("");
    for (const auto& [key, given] : spec.env) {
      if (value.size() < policy::limits::shortest_scrubbed || !contains(given, value)) continue;
      fail(ErrorCode::invalid_argument,
           "the variable " + key + " would hand the secret " + secret.describe() + " to the agent",
           "leave it out: the agent gets a placeholder");
    }
  }
}

void lifecycle::keep_secrets_out(Spec& spec, const policy::Rules& rules) {
  for (const auto* upstream : rules.upstreams()) {
    for (const auto& name : upstream->credential.variables) spec.env.erase(name);
  }
  for (const auto& secret : rules.secrets()) refuse_exposure(spec, *secret);
}

void lifecycle::admit(Spec& spec, const GatewayPlan& plan) {
  const auto rules = plan.rules();
  if (rules.filesystem && rules.filesystem->is_strict && spec.sudo)
    fail(ErrorCode::invalid_argument, "strict Landlock cannot be used with --sudo",
         "leave out one, or use --root");
  keep_secrets_out(spec, rules);
  document::note_source(spec.source_files, plan.policy.file);
  for (const auto* upstream : rules.upstreams()) document::note_source(spec.source_files, upstream->ca_file);
  for (const auto& secret : rules.secrets()) {
    for (const auto& word : secret->source.command)
      document::note_source(spec.source_files, secret->source.folder / word);
  }
}

std::vector<Finding> lifecycle::examine_policy(const DoctorOptions& options, int landlock_abi) {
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
    rules = rules_in_view({.policy = options.policy, .providers = options.providers});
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

std::vector<std::string> describe_policy(const Spec& spec) { return describe(rules_in_view(spec)); }

Decision check_request(const Spec& spec, const std::string& method, const std::string& url) {
  policy::PolicyMatcher matcher{rules_in_view(spec), ""};
  const auto normal_method = policy::parse_method(method);
  const policy::Request request{normal_method, net::parse_url(url)};
  try {
    const auto permit = matcher.route(request);
    const auto& site = request.url.site;
    if (permit.upstream == nullptr) policy::require_public(site, net::numeric_addresses(site.host));
    return {true, permit.rule, permit.condition};
  } catch (const Error& error) {
    return {false, error.hint(), error.what()};
  }
}

}  // namespace sandboxctl
