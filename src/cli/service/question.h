#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace sandboxctl::cli {

/// Asks on the terminal until the user types the start of an answer, and gives its first letter. Enter alone
/// takes the first answer. Gives nothing at a stop, or at the end of the input.
std::optional<char> ask(const std::string& question, const std::vector<std::string>& answers,
                        const std::stop_token& stop);

}  // namespace sandboxctl::cli
