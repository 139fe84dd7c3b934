#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "workspace/tracked.h"

namespace sandboxctl::workspace {

/// Gives the folders in a mount that have a `.git`, outer ones first. The search is never cut short, since a
/// git folder that it missed would be shown with its credentials.
std::vector<std::string> find_work_trees(const Tracked& tracked, const std::stop_token& stop);

}  // namespace sandboxctl::workspace
