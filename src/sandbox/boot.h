#pragma once

#include <memory>

#include "sandbox/starting.h"

namespace sandboxctl::sandbox {

/// Runs the five steps that turn the order's origin into a server that answers. Where `cow` cannot work, such
/// a mount becomes a `copy`.
std::unique_ptr<Starting> boot(Order order);

}  // namespace sandboxctl::sandbox
