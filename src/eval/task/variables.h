#pragma once

#include <string>
#include <string_view>

#include <sandboxctl/command.h>

// Neither of these ever reads this process's environment. Both throw UsageError.
namespace sandboxctl::eval {

/// As in task.toml, where only a whole value can be `${NAME}` or `${NAME:-DEFAULT}`.
std::string expand_whole(const std::string& value, const Environment& variables);

/// As in a Compose file: `$NAME`, `$$`, and `${NAME}` with `-`, `+` or `?`. What is not set is empty.
std::string interpolate(std::string_view text, const Environment& variables);

}  // namespace sandboxctl::eval
