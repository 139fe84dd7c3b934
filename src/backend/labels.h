#pragma once

#include <optional>
#include <string>

#include <sandboxctl/info.h>

#include "backend/backend.h"
#include "base/subprocess.h"

// The engine is the only registry of sandboxes. A container is ours when it has our prefix and our label.
namespace sandboxctl::backend {

inline constexpr auto format_label = "sandboxctl.format";
inline constexpr auto instance_label = "sandboxctl.instance";
/// The value is StateFolder::id() of the folder that holds the container's owner lock.
inline constexpr auto home_label = "sandboxctl.home";
/// A mount holder has this label, whose value is the name of its sandbox.
inline constexpr auto holder_label = "sandboxctl.keeps";

/// A sidecar has this label, whose value is the instance of its sandbox.
inline constexpr auto sidecar_label = "sandboxctl.sidecar-of";
bool is_sidecar(const Container& container);

std::string container_name(const std::string& sandbox_name);

/// A temporary container lasts for a single call, and is not a sandbox.
std::string temp_container_name(const std::string& instance);
bool is_temp_container(const Container& container);

/// A mount holder is a container that never runs, and only keeps a detached sandbox's volumes. Only sandboxes
/// with a record of format 1 have one.
std::string mount_holder_name(const std::string& instance);
bool is_mount_holder(const Container& container);

/// Gives the instance and home labels, which are the only labels of a temporary container.
Labels instance_labels(const std::string& instance, const std::string& home);
Labels make_labels(const Spec& spec, const std::string& instance, const std::string& home);

/// A snapshot records these facts of its sandbox, so that a sandbox started from it can use its files.
struct Provenance {
  Identity agent{};
  std::string workdir{};
};
/// Gives the labels for a snapshot. They also blank the sandbox's own labels, which a commit cannot drop.
Labels image_labels(const Provenance& provenance);
Provenance read_image_labels(const Labels& labels);

bool is_ours(const Container& container);
/// Throws if a newer release made the container in a way that this one cannot follow.
void require_known_format(const Container& container);
/// Throws if the container's server speaks another protocol version. Such a sandbox can still be inspected
/// and removed.
void require_known_protocol(const Container& container);
std::optional<std::string> instance_of(const Container& container);
/// Says whether the sandbox has a `cow` or `copy` mount.
bool has_tracked_mounts(const Container& container);
/// Says whether the container's processes are gone. A paused container has not ended.
bool has_ended(const Container& container);
/// Fills the fields that can be read from the container alone.
SandboxInfo describe(const Container& container);

}  // namespace sandboxctl::backend
