#include "eval/agent/agent.h"

#include <set>

#include "eval/agent/candidate.h"
#include "eval/agent/coding_agent.h"

namespace sandboxctl::eval {
namespace {

class Oracle final : public Agent {
 public:
  Oracle() { name = "oracle"; }

  // To Harbor, a solution that fails is no error.
  void solve(const TrialContext& trial, group::ServiceContainer& container,
             const TaskEnvironment& /*environment*/, const Step& step) const override {
    container.put("/solution", trial.bundle(step.solution).stream());
    const auto result = run(trial, container, step.agent, "/solution/solve.sh");
    if (!result.ok())
      container.write(std::string{agent_logs} + "/exit-code.txt", std::to_string(result.exit_code));
  }
};

bool takes_model(const std::string& agent) { return agent != "nop" && agent != "oracle"; }

std::unique_ptr<Agent> make_agent(const AgentSettings& settings, const EvalOptions& options,
                                  const std::vector<fs::path>& others, const AgentChoice& choice) {
  if (choice.agent == "nop") return std::make_unique<Agent>();
  if (choice.agent == "oracle") return std::make_unique<Oracle>();
  if (choice.agent == "candidate") return make_candidate(settings, options, others, choice.model);
  return make_coding_agent(settings, choice);
}

}  // namespace

Result Agent::run(const TrialContext& trial, group::ServiceContainer& container, Phase phase,
                  const std::string& line) const {
  if (phase.timeout) phase.timeout = trial.scaled(*phase.timeout);
  auto result = run_logged(container, line, phase, std::string{agent_logs} + "/" + name + ".txt");
  if (result.outcome != Outcome::timed_out) return result;
  throw Failure{Fault::agent_timeout, "the " + std::string{needs_model ? "agent" : name} +
                                          " was stopped after " +
                                          format_duration(phase.timeout.value_or(Duration{}))};
}

void Agent::run_to_success(const TrialContext& trial, group::ServiceContainer& container, Phase phase,
                           const std::string& line) const {
  const auto result = run(trial, container, std::move(phase), line);
  if (result.ok()) return;
  throw Failure{Fault::agent_exit, "the " + std::string{needs_model ? "agent" : name} +
                                       " ended with status " + std::to_string(result.exit_code) +
                                       (result.out_of_memory ? ", out of memory" : "") + "; see agent/" +
                                       name + ".txt"};
}

std::vector<AgentChoice> choose_agents(const EvalOptions& options) {
  const auto refuse = [](const std::string& why, const std::string& hint) {
    fail(ErrorCode::invalid_argument, printable(why), hint);
  };
  Words named;
  if (!options.candidate.empty() || !options.command.empty()) named.emplace_back("candidate");
  if (options.oracle) named.emplace_back("oracle");
  std::vector<AgentChoice> choices;
  bool has_used_models = options.models.empty();
  for (const auto& one : options.agents) {
    if (one.substr(0, one.find('=')) == "candidate")
      refuse("a candidate is no agent's name", "give --candidate DIR");
    named.push_back(one);
  }
  for (const auto& one : named) {
    const auto agent = one.substr(0, one.find('='));
    if (agent != one && (!takes_model(agent) || one.ends_with('=')))
      refuse(in_quotes(one) + " is not an agent with its model", "write it as in claude=sonnet");
    const bool takes_all = agent == one && takes_model(agent) && !options.models.empty();
    has_used_models = has_used_models || takes_all;
    for (const auto& model :
         takes_all ? options.models : Words{one.substr(std::min(agent.size() + 1, one.size()))})
      choices.push_back({agent, model});
  }
  if (choices.empty())
    refuse("an evaluation needs an agent, a candidate or the oracle",
           "give --agent NAME, --candidate DIR or --oracle");
  if (!has_used_models) refuse("no agent takes the --model", "leave it out, or add an --agent that has none");
  if (choices.size() > limits::agents)
    fail(ErrorCode::limit_exceeded, "that is over " + std::to_string(limits::agents) + " agents and models",
         "split the job");
  for (const auto& [agent, model] : choices) {
    if (model.size() > 200 || printable(model) != model || contains(model, "\n") || model.starts_with('-'))
      refuse(in_quotes(model.substr(0, 200)) + " is not the name of a model", "write it as its server does");
  }
  return choices;
}

Agents make_agents(const AgentSettings& settings, const EvalOptions& options,
                   const std::vector<fs::path>& others) {
  Agents agents;
  std::set<std::pair<std::string, std::string>> seen;
  for (const auto& choice : choose_agents(options)) {
    const auto& agent = *agents.emplace_back(make_agent(settings, options, others, choice));
    if (!seen.emplace(agent.name, agent.model).second)
      fail(ErrorCode::invalid_argument,
           "two agents have the name " + in_quotes(agent.name) + " and the same model",
           "leave one out, or give it another name in its file");
  }
  return agents;
}

}  // namespace sandboxctl::eval
