#pragma once

#include "sandbox/host.h"

// The engine removes an owned sandbox's container when that ends, and cannot be told otherwise later. So at a
// detach its mounts are shared with a second container, the keeper, which runs only when the first has gone
// and someone asks for the work.
namespace sandboxctl::sandbox {

/// Does nothing for a sandbox that needs none.
void make_keeper(const Manager::Host& host, const engine::Container& container);

/// Starts it with a server in it. Its mounts must be staged.
void wake_keeper(const Manager::Host& host, const engine::Container& keeper, const Record& record);

}  // namespace sandboxctl::sandbox
