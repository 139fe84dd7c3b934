#pragma once

#include <optional>
#include <string>

#include <sandboxctl/info.h>

#include "base/subprocess.h"
#include "engine/engine.h"

// The engine is the only registry of sandboxes. A container is ours when it has our prefix and our label.
namespace sandboxctl::sandbox {

inline constexpr auto format_label = "sandboxctl.format";
inline constexpr auto instance_label = "sandboxctl.instance";
/// StateFolder::id() of the folder that holds its claim.
inline constexpr auto home_label = "sandboxctl.home";
/// On a keeper: the name of its sandbox.
inline constexpr auto keeps_label = "sandboxctl.keeps";

std::string container_name(const std::string& sandbox_name);

/// A random id for one start. Unlike the name it is never used again, so it names the files on the host.
std::string new_instance();
bool is_instance(std::string_view text);

/// A helper is a container that lasts for a single call, and is no sandbox.
std::string helper_name(const std::string& instance);
bool is_helper(const engine::Container& container);

/// A keeper stands in for a sandbox whose container has gone: see keeper.h.
std::string keeper_name(const std::string& instance);
bool is_keeper(const engine::Container& container);

/// All that a helper has.
Labels claim_labels(const std::string& instance, const std::string& home);
Labels make_labels(const Spec& spec, const std::string& instance, const std::string& home);

/// What a snapshot remembers of its sandbox, so that a start from it finds its files usable.
struct Provenance {
  Identity agent{};
  std::string workdir{};
};
/// These also blank the sandbox's own labels, which a commit cannot drop.
Labels image_labels(const Provenance& provenance);
Provenance read_image_labels(const Labels& labels);

bool is_ours(const engine::Container& container);
/// Throws if a newer release made the container in a way that this one cannot follow.
void require_known_format(const engine::Container& container);
/// The same for its server. Such a sandbox can still be inspected and removed.
void require_known_protocol(const engine::Container& container);
std::optional<std::string> instance_of(const engine::Container& container);
/// Whether it has a `cow` or `copy` mount.
bool has_tracked_mounts(const engine::Container& container);
/// Fills all that the container itself tells.
SandboxInfo describe(const engine::Container& container);

}  // namespace sandboxctl::sandbox
