#pragma once

#include <string>
#include <vector>

namespace sandboxctl::server {

/// Prints a line for each `ADDRESS/PORT` that accepts a TCP connection. With no targets, it tries the API
/// server and the name servers, which every pod knows.
void print_reachable(std::vector<std::string> targets);

/// Returns once this has reached each of the addresses, at which the same runs, and each has reached this.
void meet(const std::vector<std::string>& addresses);

}  // namespace sandboxctl::server
