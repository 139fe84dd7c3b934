#include "eval/trial/trial_policy.h"

#include "agent/model_policy.h"
#include "base/random.h"
#include "lifecycle/gateway/admission.h"
#include "policy/guest.h"

namespace sandboxctl::eval {

TrialPolicy::TrialPolicy(const std::optional<Policy>& policy)
    : seed(random_hex(32)), has_policy_(policy.has_value()) {
  if (!policy) {
    rules_.allow = {{.name = "the task's network mode",
                     .host = "*",
                     .methods = {"*"},
                     .allows_encoded_slashes = true,
                     .has_every_port = true}};
    return;
  }
  rules_ = lifecycle::plan_for({.policy = policy}).rules();
  if (rules_.filesystem)
    fail(ErrorCode::unsupported, "the policy of an evaluation cannot have 'filesystem'",
         "remove it: a task says which user may write where");
}

std::unique_ptr<TrialPolicy> TrialPolicy::for_installs(const std::optional<Policy>& policy,
                                                       bool has_registries) {
  auto made = std::make_unique<TrialPolicy>(Policy{has_registries ? agent::registries_policy : ""});
  if (policy) std::ranges::copy(TrialPolicy{policy}.rules_.allow, std::back_inserter(made->rules_.allow));
  return made;
}

void TrialPolicy::read_secrets() const {
  for (const auto& secret : rules_.secrets()) secret->value();
}

void TrialPolicy::refuse_exposure(const Spec& spec) const {
  for (const auto& secret : rules_.secrets()) lifecycle::refuse_exposure(spec, *secret);
}

Environment TrialPolicy::variables_for_tasks(const Environment& listed) const {
  if (!has_policy_) return listed;
  Spec spec{.env = listed};
  lifecycle::keep_secrets_out(spec, rules_);
  auto variables = guest_policy_for(rules_, policy::Placeholders{seed}, "", {}).env;
  variables.merge(spec.env);
  return variables;
}

policy::Rules TrialPolicy::rules_for(const NetworkMode& network_mode) const {
  auto rules = rules_;
  if (network_mode.kind == NetworkMode::Kind::open) return rules;
  auto& hosts = rules.only_hosts.emplace();
  for (const auto& host : network_mode.hosts) hosts.push_back({.host = host, .has_every_port = true});
  return rules;
}

Environment TrialPolicy::variables_for_model(const policy::Inference& model) const {
  const auto base = "http://127.0.0.1:" + std::to_string(wire::proxy_port);
  Environment variables{{"OPENAI_BASE_URL", base + "/v1"}, {"ANTHROPIC_BASE_URL", base}};
  for (const auto& name : model.credential.variables)
    variables[name] = policy::Placeholders{seed}.of(model.credential);
  return variables;
}

tls::CertificateAuthority& TrialPolicy::authority() {
  std::call_once(has_authority_, [&] {
    const auto pem = tls::CertificateAuthority::generate("an evaluation");
    certificate_ = policy::certificate_in(pem);
    authority_ = std::make_unique<tls::CertificateAuthority>(pem);
  });
  return *authority_;
}

wire::GuestPolicy TrialPolicy::guest_policy() {
  authority();
  return guest_policy_for(rules_, policy::Placeholders{seed}, certificate_, {});
}

}  // namespace sandboxctl::eval
