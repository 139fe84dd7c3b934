#pragma once

#include "base/text.h"
#include "support/rig.h"

// These look at the tests' own engine, and act on it, behind the library's back.
namespace sandboxctl::test {

/// Built from owner.cpp.
inline constexpr auto owner_program = BINARY_DIR "/test_owner";

/// This is the store of the local engine, if that is the tests' own.
fs::path local_store();

/// The local engine has names only for the volumes that hold work.
Words volumes_of(const std::string& container);
bool has_volume(const std::string& name);
/// Takes a name or an id.
bool has_container(const std::string& container);
/// The ids of the containers that have the label `KEY=VALUE`.
Words containers_with(const std::string& label);
std::string image_of(const std::string& container);
bool has_image(const std::string& id);

void kill_container(const std::string& name);
/// Kills a running container that the engine removes when it ends, and waits until it is gone.
void kill_until_gone(const std::string& name);
/// Removes a container that may be running, with its unnamed volumes.
void remove_container(const std::string& name);

/// The engine's volumes and this machine's mounts that name a rig's files.
std::string mounts_into(const Rig& rig);

}  // namespace sandboxctl::test
