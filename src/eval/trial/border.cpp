#include "eval/trial/border.h"

#include "base/random.h"
#include "gateway/guest.h"
#include "sandbox/gateway/admission.h"

namespace sandboxctl::eval {

Border::Border(const std::optional<Policy>& policy) : seed(random_hex(32)), has_policy_(policy.has_value()) {
  if (!policy) {
    rules_.allow = {{.name = "the task's network mode",
                     .host = "*",
                     .methods = {"*"},
                     .allows_encoded_slashes = true,
                     .has_every_port = true}};
    return;
  }
  rules_ = sandbox::plan_for({.policy = policy}).rules();
  if (rules_.filesystem)
    fail(ErrorCode::unsupported, "the policy of an evaluation cannot have 'filesystem'",
         "remove it: a task says which user may write where");
}

void Border::read_secrets() const {
  for (const auto& secret : rules_.secrets()) secret->value();
}

void Border::refuse_exposure(const Spec& spec) const {
  for (const auto& secret : rules_.secrets()) sandbox::refuse_exposure(spec, *secret);
}

Environment Border::variables_for_tasks(const Environment& listed) const {
  if (!has_policy_) return listed;
  Spec spec{.env = listed};
  sandbox::keep_secrets_out(spec, rules_);
  auto variables = guard_for(rules_, gateway::Placeholders{seed}, "", {}).env;
  variables.merge(spec.env);
  return variables;
}

gateway::Rules Border::rules_for(const Reach& reach) const {
  auto rules = rules_;
  if (reach.mode == Reach::Mode::open) return rules;
  auto& hosts = rules.only_hosts.emplace();
  for (const auto& host : reach.hosts) hosts.push_back({.host = host, .has_every_port = true});
  return rules;
}

gateway::Authority& Border::authority() {
  std::call_once(has_authority_, [&] {
    const auto pem = gateway::Authority::generate("an evaluation");
    certificate_ = gateway::certificate_in(pem);
    authority_ = std::make_unique<gateway::Authority>(pem);
  });
  return *authority_;
}

wire::Guard Border::guard(const Words& neighbours) {
  authority();
  auto guard = guard_for(rules_, gateway::Placeholders{seed}, certificate_, {});
  guard.env["NO_PROXY"] = guard.env["no_proxy"] += "," + join(neighbours, ",");
  return guard;
}

}  // namespace sandboxctl::eval
