#pragma once

#include <condition_variable>

#include <sandboxctl/eval.h>

#include "gateway/model_observer.h"

namespace sandboxctl::eval {

class ModelReply;
class Trajectory;

struct Budget {
  std::optional<std::uint64_t> tokens{};
  std::optional<double> cost{};
};

/// Gives nothing if no key of `prices` names the model. A name counts also without its provider, as in
/// `openai/`.
std::optional<Price> price_of(const std::map<std::string, Price>& prices, const std::string& model);

/// Records the calls that one trial's agent makes to the model, and holds them to its budget.
class Recorder final : public gateway::ModelObserver {
 public:
  /// `serves_others` lets calls pass outside of the agent's turns.
  Recorder(const EvalTerms& terms, Budget budget, std::string agents_model, bool serves_others);
  ~Recorder() override;

  void begin_turn();
  /// Waits a moment for the calls that are still open.
  std::unique_ptr<Trajectory> end_turn();

  /// This is stopped when a call is denied for the budget.
  [[nodiscard]] std::stop_token exhaustion() const { return exhaustion_.get_token(); }
  [[nodiscard]] std::string reason_for_exhaustion() const;
  /// Gives the usage of the latest turn.
  [[nodiscard]] TokenUsage usage() const;

  std::unique_ptr<gateway::ModelCall> begin(std::string_view body) override;

 private:
  class Call;

  [[nodiscard]] std::optional<Price> price_for(const std::string& model) const;
  [[nodiscard]] std::string why_denied(const std::string& model) const;
  [[nodiscard]] TokenUsage priced(const policy::Usage& usage, const std::string& asked_model) const;

  const EvalTerms& terms_;
  const Budget budget_;
  const std::string agents_model_;
  const bool serves_others_;
  std::stop_source exhaustion_;

  mutable std::mutex mutex_;
  std::condition_variable call_ended_;
  /// There is one only during a turn.
  std::unique_ptr<Trajectory> trajectory_;
  std::size_t open_calls_ = 0;
  /// `charged_` is of all turns, and has an estimate for each reply that told no count.
  TokenUsage usage_, charged_;
  std::string reason_;
};

}  // namespace sandboxctl::eval
