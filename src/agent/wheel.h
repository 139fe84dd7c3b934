#pragma once

#include <stop_token>

#include <sandboxctl/event.h>

#include "agent/agent_file.h"

namespace sandboxctl::agent {

/// Gives the user's cached copy of the source's folder. The first call downloads the wheel from PyPI, or from
/// $PIP_INDEX_URL.
std::filesystem::path cached_wheel_folder(const ProgramSource& source, const std::string& architecture,
                                          const EventHandler& emit, const std::stop_token& stop);

}  // namespace sandboxctl::agent
