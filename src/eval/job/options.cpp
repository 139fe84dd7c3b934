#include "eval/job/options.h"

#include <sandboxctl/json.h>

#include "base/names.h"
#include "base/sha256.h"
#include "base/text.h"
#include "eval/limits.h"
#include "spec/resolve.h"
#include "wire/requests.h"

namespace sandboxctl {
namespace {

using wire::Json;

constexpr auto execution_names = names<Execution>("local", "bridge");
constexpr auto verifier_names = names<VerifierMode>("task", "separate");

void demand(bool holds, const std::string& message, const std::string& hint) {
  if (!holds) fail(ErrorCode::invalid_argument, message, hint);
}

void demand_range(const std::string& name, std::size_t value, std::size_t least, std::size_t maximum) {
  demand(value >= least && value <= maximum,
         name + " must be from " + std::to_string(least) + " to " + std::to_string(maximum),
         "give a whole number in that range");
}

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json terms_json(const EvalTerms& terms) {
  auto variables = Json::array();
  for (const auto& variable : terms.variables) variables.push_back(variable.first);
  Json policy;
  if (terms.policy) policy = {{"file", terms.policy->file}, {"sha256", sha256_hex(terms.policy->text)}};
  Json json{{"verifier", to_string(terms.verifier)},
            {"policy", policy},
            {"variables", variables},
            {"images", terms.images},
            {"quotas", eval::quotas_json(terms.quotas)},
            {"runtime", terms.runtime}};
  // Defaults are left out, so that a job that was stored without these keys can be resumed.
  if (terms.network != EvalTerms{}.network) json["network"] = terms.network;
  if (!terms.allow_hosts.empty()) json["allow_hosts"] = terms.allow_hosts;
  return json;
}

}  // namespace

Execution parse_execution(std::string_view text) { return execution_names.parse(text, "a way of execution"); }
VerifierMode parse_verifier_mode(std::string_view text) {
  return verifier_names.parse(text, "a verifier mode");
}
std::string_view to_string(Execution execution) { return execution_names.of(execution); }
std::string_view to_string(VerifierMode mode) { return verifier_names.of(mode); }
std::string to_json(const EvalOptions& options) { return wire::dump(eval::options_json(options)); }

void eval::check_terms(const EvalTerms& terms) {
  const auto& quotas = terms.quotas;
  spec::check_values({.env = terms.variables,
                      .runtime = terms.runtime,
                      .cpus = quotas.cpus,
                      .memory = quotas.memory,
                      .pids = quotas.pids,
                      .allow_hosts = terms.allow_hosts,
                      .registry = terms.registry});
  demand(terms.network == "public" || terms.network == "open",
         in_quotes(printable(terms.network)) + " cannot be the network of trials",
         "give public or open; a task or a policy can narrow it");
  demand(!terms.policy || (terms.network == "public" && terms.allow_hosts.empty()),
         "under a policy, the policy alone says what a trial may reach",
         "leave out --network and --allow-host");
  demand(quotas.disk.value_or(MiB) >= MiB && quotas.output >= KiB,
         "the quota of disk must be at least 1 MiB, and that of output 1 KiB", "give a unit, as in 10GiB");
  demand(!quotas.time || quotas.time->count() > 0, "the time limit is zero", "leave it out for no limit");
}

void eval::check_options(const EvalOptions& options) {
  demand(options.oracle == options.candidate.empty(), "an evaluation needs either a candidate or the oracle",
         "give --candidate DIR or --oracle");
  demand(options.oracle || is_directory(options.candidate),
         "the candidate " + options.candidate.string() + " is not a folder",
         "give the folder that holds its main.py");
  demand_range("attempts", options.attempts, 1, limits::attempts);
  demand_range("retries", options.retries, 0, limits::retries);
  demand_range("concurrency", options.concurrency, 1, limits::concurrency);
  demand(options.timeout_multiplier >= 0.01 && options.timeout_multiplier <= 100,
         "the timeout multiplier must be from 0.01 to 100", "the default is 1");
  if (!options.job_name.empty()) wire::validate_name(options.job_name, "job name");
  check_terms(options.terms);
  if (options.execution == Execution::local) {
    demand(!options.tasks.empty(), "no tasks were given",
           "name a task's folder, or a folder of them; for a bridge's, add --execution bridge");
    demand(options.bridge.url == EvalOptions{}.bridge.url && options.bridge.token_file.empty(),
           "a bridge is named, and execution is local", "add --execution bridge");
    return;
  }
  demand(!options.oracle, "a bridge does not run the oracle", "give --candidate DIR");
  demand(terms_json(options.terms) == terms_json({}) && options.terms.pull == EvalTerms{}.pull,
         "only a bridge's catalog can set its verifier mode, policy, network, variables, quotas, images and "
         "runtime",
         "leave those out");
}

Json eval::quotas_json(const Quotas& quotas) {
  return {{"cpus", or_null(quotas.cpus)},
          {"memory", or_null(quotas.memory)},
          {"pids", quotas.pids},
          {"disk", or_null(quotas.disk)},
          {"time_ms", quotas.time ? Json(quotas.time->count()) : Json()},
          {"output", quotas.output}};
}

Json eval::options_json(const EvalOptions& options) {
  const auto whole = [](const std::filesystem::path& path) {
    return path.empty() ? Json() : Json(absolute(path).lexically_normal());
  };
  Json json{{"execution", to_string(options.execution)},
            {"tasks", whole(options.tasks)},
            {"only", options.only},
            {"exclude", options.exclude},
            {"candidate", whole(options.candidate)},
            {"oracle", options.oracle},
            {"attempts", options.attempts},
            {"retries", options.retries},
            {"timeout_multiplier", options.timeout_multiplier},
            {"jobs", whole(options.jobs)}};
  if (options.execution == Execution::bridge) {
    json["bridge"] = options.bridge.url;
  } else {
    json["concurrency"] = options.concurrency;
    json.update(terms_json(options.terms));
  }
  return json;
}

}  // namespace sandboxctl
