#pragma once

#include <sandboxctl/policy.h>

#include "policy/rules.h"

// These functions make and keep the changes of `allow` and `deny`. Each throws UsageError.
namespace sandboxctl::policy {

/// Each host is `HOST[:PORT]`.
std::vector<RuleChange> changes_to_allow(const std::vector<std::string>& hosts, const AllowOptions& options);
std::vector<RuleChange> changes_to_deny(const std::vector<std::string>& hosts);

/// Adds a change to the earlier ones, and drops those that it replaces. Refuses one that `rules` could not
/// have had.
void add_change(std::vector<RuleChange>& changes, const RuleChange& change, Rules rules);

std::string describe(const RuleChange& change);
std::string encode(const std::vector<RuleChange>& changes);
std::vector<RuleChange> decode_changes(std::string_view text);

}  // namespace sandboxctl::policy
