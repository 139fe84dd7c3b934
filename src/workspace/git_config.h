#pragma once

#include <string>
#include <string_view>

namespace sandboxctl::workspace {

/// Quotes `text` for use as a value in a config file, or as a line of `alternates`.
std::string quoted_for_git(std::string_view text);

/// Removes the logins from the URLs in `entry`.
std::string without_logins(std::string_view entry);

/// Removes the credentials from a git config: logins in URLs, extra headers, helpers, passwords and tokens.
/// All else is kept byte for byte.
std::string without_credentials(std::string_view config);

}  // namespace sandboxctl::workspace
