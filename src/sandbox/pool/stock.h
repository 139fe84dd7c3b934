#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "sandbox/pool/folder.h"

// Makes and removes the sandboxes that wait in a pool.
namespace sandboxctl::sandbox {

/// Whether a waiting sandbox is of the image that the spec means now, and has its agent.
bool is_of(const Origin& origin, const SandboxFolder& folder, const Record& record);

/// Replaces those that have ended or are out of date, and meets the plan's size. The caller holds the lock.
/// A failure is also noted as the pool's problem.
void top_up(const std::shared_ptr<const Manager::Host>& host, const PoolFolder& pool,
            const std::stop_token& stop);

void drain(const Manager::Host& host, const PoolFolder& pool);

/// Removes a waiting sandbox, unless someone else takes it first.
void discard(const Manager::Host& host, const PoolFolder& pool, const std::string& instance);

/// Those of this state folder whose container runs.
std::set<std::string> running_instances(const Manager::Host& host);

/// Gives std::nullopt for a pool that is drained, or is of another engine or machine.
std::optional<PoolInfo> describe(const Manager::Host& host, const PoolFolder& pool,
                                 const std::set<std::string>& running);

}  // namespace sandboxctl::sandbox
