#pragma once

#include "serve/records.h"
#include "serve/settings.h"

// These functions block, so they run on threads.
namespace sandboxctl::serve {

inline constexpr std::uint16_t envd_port = 49983, interpreter_port = 49999;

/// Pulls and prepares the image of `base` and the allowed ones, so that the operator sees any failure and no
/// client waits.
void prepare_images(const Settings& settings, const std::stop_token& stop);

enum class Purpose { client, build };

/// Starts a sandbox that this process owns, with the account `user` and the record's network. One for a build
/// has no mount, and no start command has run in it.
Sandbox launch(const Settings& settings, const SandboxRecord& record, Purpose purpose,
               const std::stop_token& stop);

/// Runs what a blueprint starts in each sandbox, and waits until that is ready.
void start_programs(const Settings& settings, Sandbox& sandbox, const Blueprint& blueprint,
                    const std::stop_token& stop);

/// Gives the folder that relative paths count from, or nothing for the user's home.
std::string folder_of(const Spec& spec);
/// Gives the options with which a blueprint's commands run.
CommandOptions options_of(const Settings& settings, const Blueprint& blueprint);

}  // namespace sandboxctl::serve
