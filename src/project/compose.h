#pragma once

#include "project/project.h"

namespace sandboxctl::project {

/// Gives the name of the service that is the sandbox, which need not be in the tree if `has_own_image`.
/// Throws UsageError if the user must say which.
std::string choose_service(const Node& tree, const std::string& named, bool has_own_image);

/// Gives the services that are to run, with `main` first. The tree's service of that name is read on top of
/// it. If `only` is given, it and its dependencies are the only others. Throws all of the project's faults.
std::vector<Service> read_services(Project& project, const Node& tree, Service main,
                                   const std::optional<Words>& only = {});

}  // namespace sandboxctl::project
