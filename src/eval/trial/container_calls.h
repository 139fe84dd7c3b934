#pragma once

#include "eval/trial/outcome.h"
#include "group/service_container.h"

// A trial adds these calls to those that any service has.
namespace sandboxctl::eval {

/// This much may still be written to the host.
struct Allowance {
  std::uint64_t bytes = 0;
  std::size_t files = 0;
  /// This is called if it is the host's disk that has no room.
  std::function<void()> on_full_disk = [] {};
};

/// Copies `path` to the host, and says whether it is a folder. Devices, and symlinks that lead out of `path`,
/// are left out.
bool download(group::ServiceContainer& container, const std::string& path, const fs::path& host,
              Allowance& allowance, const Words& exclude = {});

/// Runs `line` in bash for a phase, with all its output in the file `log`.
Result run_logged(group::ServiceContainer& container, const std::string& line, const Phase& phase,
                  const std::string& log);

/// Throws Failure if there is a check and it does not pass.
void require_health(group::ServiceContainer& container, const std::optional<backend::Healthcheck>& check,
                    const std::string& user = {});

}  // namespace sandboxctl::eval
