#pragma once

#include <string>

#include "client/freeze.h"
#include "lifecycle/context.h"

namespace sandboxctl::lifecycle {

/// Throws unless the engine sees what the sandbox writes. By default gVisor keeps that in an overlay of its
/// own.
void require_files_in_engine(const Sandbox::State& box);

/// Commits a sandbox's root, without the labels and variables that describe the sandbox. Gives the image's
/// id.
std::string commit(const Sandbox::State& box, const state::Record& record, const std::string& reference);
/// Works like `commit`, but throws and leaves no image unless `freeze` has held until the end.
std::string commit_frozen(const Sandbox::State& box, const state::Record& record,
                          const std::string& reference, const client::Freeze& freeze);

/// This implements Sandbox::snapshot.
std::string snapshot(const Sandbox::State& box, const std::string& reference);

}  // namespace sandboxctl::lifecycle
