#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "base/subprocess.h"
#include "engine/engine.h"

namespace sandboxctl::provision {

/// Throws `unsupported` unless this build has a server for an image of that architecture.
void require_server(const std::string& architecture);

/// The archive that puts the server and prepare.sh into a container.
std::string_view payload(const std::string& architecture);

/// A pod's first process, which takes that archive.
std::string_view loader(const std::string& architecture);

/// Differs between any two builds whose servers or scripts differ.
std::string_view payload_version();

struct Preparation {
  std::string architecture{};
  Identity account{};
  bool may_sudo = false;
};

/// Runs prepare.sh, with a shell of the host's if the image lacks one. Throws StartError with its output if
/// it fails.
void prepare(engine::Engine& engine, const std::string& container_id, const Preparation& preparation,
             std::chrono::milliseconds timeout, const std::stop_token& stop);

}  // namespace sandboxctl::provision
