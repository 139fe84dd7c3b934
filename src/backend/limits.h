#pragma once

#include "backend/backend.h"

// A limit that was asked for and cannot be enforced is refused. A default one is a warning.
namespace sandboxctl::backend {

inline constexpr auto uncapped_memory_warning =
    "the engine cannot cap the sandbox's memory; see: sandboxctl doctor";

void require_limits(const Spec& spec, const Info& info);

/// Gives the cap for a sandbox whose spec sets no limit, where the engine can enforce one.
std::optional<std::uint64_t> default_memory(const Info& info);

Finding describe_limits(const Info& info);

}  // namespace sandboxctl::backend
