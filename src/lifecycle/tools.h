#pragma once

#include <stop_token>
#include <string>

#include "lifecycle/context.h"

// These functions change the tools of a running sandbox.
namespace sandboxctl::lifecycle {

void install_tool(const Sandbox::State& box, const Tool& tool, const std::stop_token& stop);
void uninstall_tool(const Sandbox::State& box, const std::string& name, const std::stop_token& stop);

}  // namespace sandboxctl::lifecycle
