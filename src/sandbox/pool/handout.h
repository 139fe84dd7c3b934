#pragma once

#include <memory>
#include <vector>

#include "sandbox/pool/folder.h"

// A start's side of the pools.
namespace sandboxctl::sandbox {

std::vector<PoolFolder> matching_pools(const Manager::Host& host, const Spec& spec);

/// A waiting sandbox has a name like any other, and a rename costs the engine more than all the rest.
enum class Naming { keep, rename };

/// Gives null if the pool has no sandbox of the order's image that answers.
std::unique_ptr<Sandbox::State> take_from(const PoolFolder& pool, const Order& order, Naming naming);

/// For a pool that had none: has it refilled from the order's origin, which may be newer than its own.
void renew(const PoolFolder& pool, const Order& order) noexcept;

}  // namespace sandboxctl::sandbox
