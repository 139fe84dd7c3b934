#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "lifecycle/pool/folder.h"

// These functions make and remove the sandboxes that wait in a pool.
namespace sandboxctl::lifecycle {

/// Says whether a waiting sandbox has the same image and agent ids as `base`.
bool is_of(const BaseImage& base, const state::SandboxFolder& folder, const state::Record& record);

/// Replaces the sandboxes that have ended or are out of date, and brings the pool to the plan's size. The
/// caller holds the pool's lock. A failure is also noted as the pool's problem.
void refill(const std::shared_ptr<const Manager::Context>& context, const PoolFolder& pool,
            const std::stop_token& stop);

void drain(const Manager::Context& context, const PoolFolder& pool);

/// Removes a waiting sandbox, unless someone else takes it first.
void discard(const Manager::Context& context, const PoolFolder& pool, const std::string& instance);

/// Gives the instances of this state folder whose container is running.
std::set<std::string> running_instances(const Manager::Context& context);

/// Gives std::nullopt for a pool that is drained, or is of another engine or machine.
std::optional<PoolInfo> describe(const Manager::Context& context, const PoolFolder& pool,
                                 const std::set<std::string>& running);

}  // namespace sandboxctl::lifecycle
