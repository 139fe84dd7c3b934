#include "lifecycle/gateway/admission.h"

#include <sandboxctl/sandboxctl.h>

#include "base/environment.h"
#include "document/source_file.h"
#include "net/network.h"
#include "policy/limits.h"
#include "policy/matcher.h"
#include "policy/policy_file.h"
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

}  // namespace

lifecycle::GatewayPlan lifecycle::plan_for(const Spec& spec) {
  GatewayPlan plan{.policy = spec.policy.value_or(Policy{}),
                   .providers = spec.providers,
                   .model_policy = spec.model_policy};
  if (spec.bridge) plan.bridge = {spec.bridge->url, fs::current_path() / spec.bridge->token_file};
  policy::read_rules(plan.policy, plan.providers, [&] { return plan.remotes = origins_of(spec.mounts); });
  // The gateway runs in another folder.
  plan.policy.file = fs::absolute(plan.policy.file.empty() ? "policy" : plan.policy.file);
  return plan;
}

void lifecycle::refuse_exposure(const Spec& spec, const policy::Secret& secret) {
  const auto& source = secret.source;
  const auto& file = source.login ? source.login->file : source.file;
  for (const auto& mount : spec.mounts) {
    if (!file.empty() && workspace::is_within(fs::weakly_canonical(file), mount.host))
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

policy::Rules lifecycle::rules_of(Spec spec) {
  if (spec.mounts.empty()) spec.mounts.push_back({"."});
  return plan_for(spec).rules();
}

std::vector<std::string> describe_policy(const Spec& spec) { return describe(lifecycle::rules_of(spec)); }

Decision check_request(const Spec& spec, const std::string& method, const std::string& url) {
  policy::PolicyMatcher matcher{lifecycle::rules_of(spec), ""};
  if (url.starts_with("tcp://")) {
    const auto site = net::parse_site(url.substr(6), false);
    if (const auto permit = matcher.route_tcp(site)) return {true, permit->rule};
    const auto denial = policy::denial_of_tcp(site);
    return {false, denial.hint(), denial.what()};
  }
  const auto normal_method = policy::parse_method(method);
  const policy::Request request{normal_method, net::parse_url(url)};
  try {
    const auto permit = matcher.route(request);
    const auto& site = request.url.site;
    if (permit.upstream == nullptr && !permit.answer)
      policy::require_public(site, net::numeric_addresses(site.host));
    return {true, permit.rule, permit.condition};
  } catch (const Error& error) {
    return {false, error.hint(), error.what()};
  }
}

}  // namespace sandboxctl
