#pragma once

#include <string>
#include <string_view>
#include <vector>

// These functions do the pattern matching that .gitignore and .dockerignore have in common.
namespace sandboxctl::workspace {

bool matches_name(const std::string& pattern, std::string_view name);

/// A part that is `**` stands for any number of names.
bool matches_path(const std::vector<std::string>& parts, const std::vector<std::string_view>& names);

}  // namespace sandboxctl::workspace
