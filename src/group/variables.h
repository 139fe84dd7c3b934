#pragma once

#include <string>
#include <string_view>

#include <sandboxctl/command.h>

// These functions never read this process's environment. Both throw UsageError.
namespace sandboxctl::group {

/// Expands by the rules of task.toml, where only a whole value can be `${NAME}` or `${NAME:-DEFAULT}`.
std::string expand_whole(const std::string& value, const Environment& variables);

/// Expands by the rules of Compose: `$NAME`, `$$`, and `${NAME}` with `-`, `+` or `?`. An unset variable is
/// empty.
std::string interpolate(std::string_view text, const Environment& variables);

}  // namespace sandboxctl::group
