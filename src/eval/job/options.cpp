#include "eval/job/options.h"

#include <cmath>

#include <sandboxctl/json.h>

#include "base/names.h"
#include "base/sha256.h"
#include "base/text.h"
#include "eval/agent/agent.h"
#include "eval/job/nullable.h"
#include "eval/limits.h"
#include "eval/task/git_source.h"
#include "spec/resolve.h"
#include "wire/requests.h"
#include "workspace/git_config.h"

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
  if (terms.runtime_image != EvalTerms{}.runtime_image) json["runtime_image"] = terms.runtime_image;
  if (!terms.prices.empty()) json["prices"] = eval::prices_json(terms.prices);
  return json;
}

}  // namespace

Price parse_price(std::string_view text) {
  std::vector<std::optional<double>> rates;
  for (const auto part : split(text, ',')) rates.push_back(eval::parse_number(trim(part)));
  demand(rates.size() >= 2 && rates.size() <= 4 &&
             std::ranges::all_of(rates, [](auto rate) { return rate >= 0.0; }),
         in_quotes(printable(text)) + " is not a price",
         "write INPUT,OUTPUT[,CACHED_INPUT[,CACHE_WRITE]] in dollars for a million tokens, as in 3,15");
  rates.resize(4);
  return {rates[0].value_or(0), rates[1].value_or(0), rates[2], rates[3]};
}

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
  for (const auto& [model, price] : terms.prices) {
    for (const double rate :
         {price.input, price.output, price.cached_input.value_or(0), price.cache_write.value_or(0)})
      demand(std::isfinite(rate) && rate >= 0,
             "the price of " + in_quotes(printable(model)) + " is below zero",
             "give dollars for a million tokens");
  }
  demand(!quotas.time || quotas.time->count() > 0, "the time limit is zero", "leave it out for no limit");
}

void eval::check_options(const EvalOptions& options) {
  const auto choices = choose_agents(options);
  demand(options.candidate.empty() || is_directory(options.candidate),
         "the candidate " + options.candidate.string() + " is not a folder",
         "give the folder that holds its main.py");
  wire::validate_text(options.command, "the command");
  demand(options.max_tokens != 0 && options.max_cost.value_or(1) > 0 &&
             std::isfinite(options.max_cost.value_or(1)),
         "a budget must be above zero", "leave it out for no limit");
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
    demand(!options.max_cost || !options.terms.prices.empty(), "a budget of cost needs prices",
           "add --price MODEL=INPUT,OUTPUT, in dollars for a million tokens");
    demand(options.bridge.url == EvalOptions{}.bridge.url && options.bridge.token_file.empty(),
           "a bridge is named, and execution is local", "add --execution bridge");
    return;
  }
  demand(std::ranges::count(choices, "oracle", &AgentChoice::agent) == 0, "a bridge does not run the oracle",
         "give --candidate DIR or --agent NAME");
  demand(options.command.empty(), "a bridge takes no command", "start it from the candidate's main.py");
  demand(terms_json(options.terms) == terms_json({}) && options.terms.pull == EvalTerms{}.pull,
         "only a bridge's catalog can set its verifier mode, policy, network, variables, quotas, prices, "
         "images and runtime",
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

Json eval::prices_json(const std::map<std::string, Price>& prices) {
  auto json = Json::object();
  for (const auto& [model, price] : prices) {
    json[model] = {{"input", price.input},
                   {"output", price.output},
                   {"cached_input", price.cached_input.value_or(price.input)},
                   {"cache_write", price.cache_write.value_or(price.input)}};
  }
  return json;
}

Json eval::options_json(const EvalOptions& options) {
  const auto whole = [](const std::filesystem::path& path) {
    return path.empty() ? Json() : Json(absolute(path).lexically_normal());
  };
  Json json{{"execution", to_string(options.execution)},
            {"tasks", is_git_source(options.tasks) ? Json(workspace::without_logins(options.tasks.native()))
                                                   : whole(options.tasks)},
            {"only", options.only},
            {"exclude", options.exclude},
            {"candidate", whole(options.candidate)},
            {"oracle", options.oracle},
            {"attempts", options.attempts},
            {"retries", options.retries},
            {"timeout_multiplier", options.timeout_multiplier},
            {"jobs", whole(options.jobs)}};
  const Json optional{{"agents", options.agents},
                      {"models", options.models},
                      {"command", options.command},
                      {"max_tokens", or_null(options.max_tokens)},
                      {"max_cost", or_null(options.max_cost)},
                      {"limit", or_null(options.limit)},
                      {"shard", options.shard}};
  for (const auto& [key, value] : optional.items()) {
    if (!value.empty() && value != Json("")) json[key] = value;
  }
  if (options.execution == Execution::bridge) {
    json["bridge"] = options.bridge.url;
  } else {
    json["concurrency"] = options.concurrency;
    json.update(terms_json(options.terms));
  }
  return json;
}

}  // namespace sandboxctl
