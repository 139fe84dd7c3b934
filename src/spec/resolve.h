#pragma once

#include <string_view>

#include <sandboxctl/spec.h>

#include "workspace/mounts.h"

namespace sandboxctl::spec {

/// Labels that start with this prefix belong to sandboxctl.
inline constexpr std::string_view label_prefix = "sandboxctl.";

inline bool has_policy(const Spec& spec) {
  return spec.policy || spec.model_policy || !spec.providers.empty() || spec.bridge;
}

/// Checks the values that can be checked without the host's files. Throws UsageError.
void check_values(const Spec& spec);

void check_tool(const Tool& tool);

/// Checks the whole spec, and gives it with a name, the image's full reference and resolved paths.
/// Throws UsageError.
Spec resolve(Spec spec, const workspace::Secrets& secrets);

/// Gives a name for a sandbox that was given none.
std::string random_name();

inline bool has_project(const Spec& spec) { return !spec.compose.empty() || !spec.devcontainer.empty(); }

}  // namespace sandboxctl::spec
