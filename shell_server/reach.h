#pragma once

#include <string>
#include <vector>

namespace sandboxctl::server {

/// Prints a line for each `ADDRESS/PORT` that accepts a TCP connection. With no targets, it tries the API
/// server and the name servers, which every pod knows.
void print_reachable(std::vector<std::string> targets);

}  // namespace sandboxctl::server
