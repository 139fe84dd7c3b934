#pragma once

#include <set>

#include "eval/trial/task_group.h"

// The services of a task share one network namespace here, while Harbor gives each its own. These checks find
// the trials whose result that difference may have changed.
namespace sandboxctl::eval {

using Ports = std::set<std::uint16_t>;

/// Finds the ports that follow `localhost:`, `127.0.0.1:`, `0.0.0.0:` or `[::1]:` in a step's instruction and
/// tests. It gives none for a task with no sidecar, since that can have no conflict.
Ports local_ports_of(const Task& task, const Step& step);

/// Throws Failure if a sidecar listens on one of the `named` ports.
void require_local_ports_free(TaskGroup& group, const Ports& named);

/// Gives a Failure if `agent_log` tells of an address in use while a sidecar listens on some port.
std::optional<Failure> port_conflict_in_log(TaskGroup& group, const fs::path& agent_log);

}  // namespace sandboxctl::eval
