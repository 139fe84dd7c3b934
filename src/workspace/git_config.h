#pragma once

#include <string>
#include <string_view>

namespace sandboxctl::workspace {

/// The text less the logins in its URLs.
std::string without_logins(std::string_view entry);

/// A git config file less its credentials: logins in URLs, extra headers, helpers, passwords and tokens.
/// All else is kept byte for byte.
std::string without_credentials(std::string_view config);

}  // namespace sandboxctl::workspace
