#pragma once

#include "lifecycle/pending_sandbox.h"

// These functions turn a spec into what the back end and the server are asked for.
namespace sandboxctl::lifecycle {

/// Says whether the spec has a `cow` or `copy` mount.
bool holds_work(const Spec& spec);
/// Says whether the server is to be given wire::Settings. That also makes it pick the working folder anew.
bool needs_settings(const Spec& spec);
std::vector<std::string> overlay_points(const Spec& spec);
backend::HostFiles use_of_host_files(const Spec& spec);

/// Gives Launch::ttl. A sandbox whose files must outlast its time limit has none.
std::optional<std::chrono::milliseconds> backend_ttl(const state::Record& record);
/// Gives the spec for another container of a sandbox that exists. It has no settings, and is not resolved.
Spec spec_to_continue(const state::Record& record, const state::SandboxFolder& folder);
wire::Lifetime lifetime_of(const Spec& spec, const state::SandboxFolder& folder,
                           const backend::Backend& backend, bool waits_in_pool = false);
wire::Config server_config(const PendingSandbox& pending, const workspace::Attachments& mounts);
backend::ContainerRequest container_request(const PendingSandbox& pending, workspace::Attachments mounts);

}  // namespace sandboxctl::lifecycle
