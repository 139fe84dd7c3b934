#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxctl::document {

/// Says what an expansion does if the variable is not set.
enum class IfUnset { is_empty, has_default, fails };

/// Gives a variable's value, if it is set. It may throw.
using Lookup = std::function<std::optional<std::string>(const std::string& name, IfUnset if_unset)>;

/// Expands by the rules of Compose: `$NAME`, `$$`, and `${NAME}` with `-`, `+` or `?`. It never reads this
/// process's environment. `how_to_set` is the hint for a variable that is needed. Throws UsageError.
std::string interpolate(std::string_view text, const Lookup& lookup, const std::string& how_to_set);

}  // namespace sandboxctl::document
