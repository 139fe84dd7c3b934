#pragma once

#include <string>

#include "lifecycle/context.h"

namespace sandboxctl::lifecycle {

/// Throws unless the engine sees what the sandbox writes. By default gVisor keeps that in an overlay of its
/// own.
void require_files_in_engine(const Manager::Context& context, const std::string& container_id,
                             client::Client& client);

/// Describes a commit of a sandbox's root, without the labels and variables that describe the sandbox.
backend::CommitRequest commit_request(const Manager::Context& context, const std::string& container_id,
                                      client::Client& client, Identity agent, const backend::Image& image);

/// Commits a sandbox's root, and gives the image's id.
std::string commit(const Sandbox::State& box, const state::Record& record, const std::string& reference);

/// This implements Sandbox::snapshot.
std::string snapshot(const Sandbox::State& box, const std::string& reference);

}  // namespace sandboxctl::lifecycle
