#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/spec.h>

namespace sandboxctl::workspace {

/// Explains why git will fail in an `rw` or `ro` mount whose `.git` leads to a folder that no mount provides.
std::optional<std::string> explain_missing_git_folder(const Mount& mount, const std::vector<Mount>& all);

}  // namespace sandboxctl::workspace
