#pragma once

#include <sandboxctl/jobs.h>

namespace sandboxctl::eval {

/// Gives the mean with Student's interval, unless all values are equal.
Estimate estimate_mean(const std::vector<double>& values);
/// Gives Wilson's interval if each value is 0 or 1. Otherwise it gives Student's, cut to the range from 0 to
/// 1 if all values lie in that.
Estimate estimate_reward(const std::vector<double>& values);
/// Tests on two sides whether the mean is zero. Gives nothing if all values are equal.
std::optional<double> p_value_of(const std::vector<double>& differences);
/// Gives the chance that k of the attempts, drawn without replacement, include a pass, for each k from 1.
std::vector<double> pass_at_each_k(std::size_t attempts, std::size_t passes);

}  // namespace sandboxctl::eval
