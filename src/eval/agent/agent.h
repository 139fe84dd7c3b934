#pragma once

#include <memory>

#include "eval/trial/task_group.h"

namespace sandboxctl::eval {

/// An agent solves the tasks. Any number of trials may use it at once. This one is `nop`, which does nothing.
class Agent {
 public:
  Agent() = default;
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  virtual ~Agent() = default;

  /// Installs what it needs, once for all trials.
  virtual void prepare(const std::stop_token& /*stop*/) {}
  [[nodiscard]] virtual std::vector<Mount> mounts() const { return {}; }

  /// These three throw Failure.
  virtual void install(group::ServiceContainer& /*container*/, const std::string& /*user*/) const {}
  /// A failure of this one is no fault of the agent.
  virtual void require_runtime(group::ServiceContainer& /*container*/, const std::string& /*user*/) const {}
  virtual void solve(const TrialContext& /*trial*/, group::ServiceContainer& /*container*/,
                     const TaskEnvironment& /*environment*/, const Step& /*step*/) const {}

  /// Gives the model that a trial serves to this agent, if any.
  [[nodiscard]] const std::optional<policy::Inference>& model_under(const TrialPolicy& policy) const {
    return policy.model() ? policy.model() : login;
  }

  std::string name = "nop", version = "1.0.0", model;
  /// It stands for all that the agent's results depend on, and is empty if the name does.
  std::string digest;
  /// The host's login gives this model to an agent, if a policy does not.
  std::optional<policy::Inference> login;
  bool needs_model = false;

 protected:
  /// Runs `line` for the step's agent, with its output in the agent's log. Throws Failure at the timeout.
  Result run(const TrialContext& trial, group::ServiceContainer& container, Phase phase,
             const std::string& line) const;
  /// Does the same, and throws Failure also if it fails.
  void run_to_success(const TrialContext& trial, group::ServiceContainer& container, Phase phase,
                      const std::string& line) const;
};

using Agents = std::vector<std::unique_ptr<Agent>>;

/// Each step's instruction is in this file.
inline constexpr auto prompt_path = "/installed-agent/instruction.md";

/// All agents of a job are made with these. The terms must outlive them.
struct AgentSettings {
  std::shared_ptr<const Manager::Context> context;
  const EvalTerms& terms;
  /// A bridge's caller gets no login of the host's, and installs from only what the policy allows.
  bool is_for_bridge = false;
};

/// Gives the agents that the options name, unprepared. A candidate is copied without the folders in `others`.
/// Throws UsageError.
Agents make_agents(const AgentSettings& settings, const EvalOptions& options,
                   const std::vector<fs::path>& others);

/// An entry of EvalOptions::agents stands for one of these for each of its models.
struct AgentChoice {
  std::string agent{}, model{};
};

/// The candidate comes first, as `candidate`. Throws UsageError.
std::vector<AgentChoice> choose_agents(const EvalOptions& options);

}  // namespace sandboxctl::eval
