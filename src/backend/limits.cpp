#include "backend/limits.h"

#include <algorithm>

#include "base/text.h"

namespace sandboxctl::backend {

void require_limits(const Spec& spec, const Info& info) {
  for (const auto& [limit, is_asked] : {std::pair{std::string{"cpus"}, spec.cpus.has_value()},
                                        {"memory", spec.memory.has_value()},
                                        {"pids", spec.pids != Spec{}.pids}}) {
    if (is_asked && std::ranges::count(info.missing_limits, limit) > 0)
      fail(ErrorCode::unsupported,
           "the engine cannot enforce --" + limit + ", which the spec or the task sets",
           "leave it out, or see: sandboxctl doctor");
  }
}

std::optional<std::uint64_t> default_memory(const Info& info) {
  if (info.memory == 0 || std::ranges::count(info.missing_limits, "memory") > 0) return std::nullopt;
  return info.memory / 4 * 3 / MiB * MiB;
}

Finding describe_limits(const Info& info) {
  if (info.missing_limits.empty())
    return {"limits", Verdict::ok, "the engine enforces --cpus, --memory and --pids"};
  return {"limits", Verdict::warning, "the engine cannot enforce --" + join(info.missing_limits, ", --"),
          "boot with cgroup v2; for a rootless engine, have systemd delegate the cpu, memory and pids "
          "controllers"};
}

}  // namespace sandboxctl::backend
