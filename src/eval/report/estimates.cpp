#include "eval/report/estimates.h"

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <numeric>

namespace sandboxctl::eval {
namespace {

constexpr double upper_tail = 0.975;

struct Sample {
  explicit Sample(const std::vector<double>& values)
      : count(static_cast<double>(values.size())),
        mean(values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / count) {
    if (values.empty() || std::ranges::min(values) == std::ranges::max(values)) return;
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    standard_error = std::sqrt(squares / (count - 1) / count);
  }

  [[nodiscard]] bool has_spread() const { return std::isnormal(standard_error); }
  [[nodiscard]] boost::math::students_t distribution() const { return {count - 1}; }

  double count, mean, standard_error = 0;
};

}  // namespace

Estimate estimate_mean(const std::vector<double>& values) {
  const Sample sample{values};
  if (!sample.has_spread()) return {sample.mean, values.size()};
  const auto margin = quantile(sample.distribution(), upper_tail) * sample.standard_error;
  return {sample.mean, values.size(), sample.mean - margin, sample.mean + margin};
}

Estimate estimate_reward(const std::vector<double>& values) {
  auto estimate = estimate_mean(values);
  if (values.empty() || std::ranges::min(values) < 0 || std::ranges::max(values) > 1) return estimate;
  if (std::ranges::all_of(values, [](double value) { return value == 0 || value == 1; })) {
    const auto score = quantile(boost::math::normal{}, upper_tail);
    const auto weight = score * score / static_cast<double>(values.size());
    const auto centre = (estimate.mean + weight / 2) / (1 + weight);
    const auto margin = std::sqrt(weight * (estimate.mean * (1 - estimate.mean) + weight / 4)) / (1 + weight);
    estimate.low = estimate.mean == 0 ? 0 : centre - margin;
    estimate.high = estimate.mean == 1 ? 1 : centre + margin;
  }
  if (estimate.low) estimate.low = std::max(*estimate.low, 0.0);
  if (estimate.high) estimate.high = std::min(*estimate.high, 1.0);
  return estimate;
}

std::optional<double> p_value_of(const std::vector<double>& differences) {
  const Sample sample{differences};
  if (!sample.has_spread()) return std::nullopt;
  return 2 * cdf(sample.distribution(), -std::abs(sample.mean / sample.standard_error));
}

std::vector<double> pass_at_each_k(std::size_t attempts, std::size_t passes) {
  std::vector<double> chances;
  const auto failures = attempts - passes;
  double all_fail = 1;
  for (std::size_t drawn = 0; drawn < attempts; ++drawn) {
    all_fail *=
        static_cast<double>(failures - std::min(drawn, failures)) / static_cast<double>(attempts - drawn);
    chances.push_back(1 - all_fail);
  }
  return chances;
}

}  // namespace sandboxctl::eval
