#pragma once

#include <string>
#include <vector>

namespace sandboxctl::server {

/// Prints a line for each `ADDRESS/PORT` that takes a TCP connection. With none given, it tries what every
/// pod is told of: the API server and the name servers.
void print_reachable(std::vector<std::string> targets);

}  // namespace sandboxctl::server
