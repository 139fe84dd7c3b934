#pragma once

#include <string>

#include <sandboxctl/spec.h>

namespace sandboxctl::spec {

std::vector<std::string_view> capabilities_by_number();
/// Root in every sandbox has these. They are Docker's, less NET_RAW and MKNOD.
bool is_usual_capability(std::string_view name);

/// Gives `SYS_ADMIN` for `cap_sys_admin`. Throws UsageError.
std::string normal_capability(const std::string& name);

/// Throws `unsupported`, naming the flags, if a resolved spec lacks what a tool needs.
void require_privileges(const Spec& spec, const Tool& tool);

}  // namespace sandboxctl::spec
