#include "eval/model/recorder.h"

#include "base/text.h"
#include "eval/limits.h"
#include "eval/model/trajectory.h"
#include "eval/task/dataset.h"
#include "policy/request.h"

namespace sandboxctl {

TokenUsage& TokenUsage::operator+=(const TokenUsage& more) {
  if (more.requests == 0) return *this;
  const auto before = requests == 0 ? std::optional{0.0} : cost;
  cost = before && more.cost ? std::optional{*before + *more.cost} : std::nullopt;
  requests += more.requests;
  input_tokens += more.input_tokens;
  cached_tokens += more.cached_tokens;
  output_tokens += more.output_tokens;
  return *this;
}

namespace eval {

// The longest pattern is taken for the most exact.
std::optional<Price> price_of(const std::map<std::string, Price>& prices, const std::string& model) {
  const auto bare = [](const std::string& name) { return name.substr(name.find('/') + 1); };
  if (prices.contains(model)) return prices.at(model);
  std::optional<Price> found;
  for (std::size_t longest = 0; const auto& [pattern, price] : prices) {
    if (pattern.size() <= longest || !matches_any({bare(pattern)}, bare(model))) continue;
    longest = pattern.size();
    found = price;
  }
  return found;
}

class Recorder::Call final : public gateway::ModelCall {
 public:
  Call(Recorder& recorder, std::string model, std::size_t request_bytes)
      : recorder_(recorder), model_(std::move(model)), request_bytes_(request_bytes) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() override {
    const std::scoped_lock lock{recorder_.mutex_};
    --recorder_.open_calls_;
    recorder_.call_ended_.notify_all();
  }

  void read(std::string_view document) override { reply_.read(document); }

  // A client can hang up before the count comes, and must gain nothing by that.
  void end(const policy::Usage& told) override {
    constexpr std::size_t bytes_in_token = 4;
    const policy::Usage estimate{told.model, request_bytes_ / bytes_in_token,
                                 reply_.text.size() / bytes_in_token};
    const auto usage = recorder_.priced(told, model_);
    const std::scoped_lock lock{recorder_.mutex_};
    recorder_.charged_ +=
        told.input_tokens + told.output_tokens > 0 ? usage : recorder_.priced(estimate, model_);
    if (!recorder_.trajectory_) return;
    recorder_.usage_ += usage;
    recorder_.trajectory_->add_reply(reply_, told.model.empty() ? model_ : told.model, usage);
  }

 private:
  Recorder& recorder_;
  std::string model_;
  std::size_t request_bytes_;
  ModelReply reply_;
};

Recorder::Recorder(const EvalTerms& terms, Budget budget, std::string agents_model, bool serves_others)
    : terms_(terms), budget_(budget), agents_model_(std::move(agents_model)), serves_others_(serves_others) {}

Recorder::~Recorder() = default;

void Recorder::begin_turn() {
  const std::scoped_lock lock{mutex_};
  trajectory_ = std::make_unique<Trajectory>(std::min(terms_.quotas.output, limits::trajectory_bytes));
  usage_ = {};
}

// A client can have its reply, and end, before the gateway has done with that.
std::unique_ptr<Trajectory> Recorder::end_turn() {
  std::unique_lock lock{mutex_};
  call_ended_.wait_for(lock, limits::open_model_call, [this] { return open_calls_ == 0; });
  return std::move(trajectory_);
}

std::string Recorder::reason_for_exhaustion() const {
  const std::scoped_lock lock{mutex_};
  return reason_;
}

TokenUsage Recorder::usage() const {
  const std::scoped_lock lock{mutex_};
  return usage_;
}

// An agent may expand an alias, as `sonnet` to `claude-sonnet-4-5`. But `gpt-5` is no alias of `gpt-5-mini`.
std::optional<Price> Recorder::price_for(const std::string& model) const {
  if (auto price = price_of(terms_.prices, model)) return price;
  const bool is_alias = !agents_model_.empty() && contains(model, "-" + agents_model_ + "-");
  return is_alias ? price_of(terms_.prices, agents_model_) : std::nullopt;
}

TokenUsage Recorder::priced(const policy::Usage& usage, const std::string& asked_model) const {
  TokenUsage counted{1, usage.input_tokens, std::min(usage.cached_tokens, usage.input_tokens),
                     usage.output_tokens};
  auto price = price_for(asked_model);
  if (!price) price = price_for(usage.model);
  if (!price) return counted;
  const auto dollars = [](std::uint64_t tokens, double rate) {
    return static_cast<double>(tokens) * rate / 1e6;
  };
  const auto written = std::min(usage.cache_write_tokens, counted.input_tokens - counted.cached_tokens);
  counted.cost = dollars(counted.input_tokens - counted.cached_tokens - written, price->input) +
                 dollars(counted.cached_tokens, price->cached_input.value_or(price->input)) +
                 dollars(written, price->cache_write.value_or(price->input)) +
                 dollars(counted.output_tokens, price->output);
  return counted;
}

std::string Recorder::why_denied(const std::string& model) const {
  if (budget_.tokens && charged_.input_tokens + charged_.output_tokens >= *budget_.tokens)
    return "the budget of " + std::to_string(*budget_.tokens) + " tokens is used up";
  if (budget_.cost && charged_.cost.value_or(0) >= *budget_.cost)
    return "the budget of $" + format_rewards({{"reward", *budget_.cost}}) + " is used up";
  if (budget_.cost && !price_for(model))
    return "the budget cannot count the model " + in_quotes(printable(model)) + ", which has no price";
  return "";
}

std::unique_ptr<gateway::ModelCall> Recorder::begin(std::string_view body) {
  auto request = read_model_request(body);
  std::unique_lock lock{mutex_};
  if (!trajectory_ && serves_others_) return nullptr;
  if (!trajectory_)
    policy::deny("the agent's model serves only the agent", "name a model in a file for --policy");
  if (const auto why = why_denied(request.model); !why.empty()) {
    reason_ = why;
    lock.unlock();
    exhaustion_.request_stop();
    policy::deny(why, "raise --max-tokens or --max-cost, or add a --price");
  }
  trajectory_->add_request(request);
  ++open_calls_;
  return std::make_unique<Call>(*this, std::move(request.model), body.size());
}

}  // namespace eval
}  // namespace sandboxctl
