#pragma once

#include <memory>
#include <vector>

#include "lifecycle/pool/folder.h"

// A start uses these functions to take a sandbox from a pool.
namespace sandboxctl::lifecycle {

std::vector<PoolFolder> matching_pools(const Manager::Context& context, const Spec& spec);

/// A waiting sandbox already has a usable name, and a rename costs the engine more than the rest of taking
/// it.
enum class Naming { keep, rename };

/// Gives null if the pool has no sandbox of the request's image that answers.
std::unique_ptr<Sandbox::State> take_from(const PoolFolder& pool, const StartRequest& request, Naming naming);

/// Refills a pool that had no sandbox to give. It uses the request's base image, which may be newer than the
/// pool's.
void renew(const PoolFolder& pool, const StartRequest& request) noexcept;

}  // namespace sandboxctl::lifecycle
