#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <vector>

#include "base/subprocess.h"

namespace sandboxctl::provision {

/// Throws `unsupported` unless this build has a server for an image of that architecture.
void require_server(const std::string& architecture);

/// Gives the archive that puts the server and prepare.sh into a container.
std::string_view payload(const std::string& architecture);

/// Gives the archive for a container in which the server only reads and writes trees, and prepare.sh never
/// runs. The archive also holds `folders`.
std::string reader_payload(const std::string& architecture, Identity agent,
                           const std::vector<std::string>& folders);

/// Gives a server that needs no shared library, or nothing if this build has none for the architecture.
std::string_view static_server(const std::string& architecture);

/// Gives the program that runs first in a pod and receives the payload archive.
std::string_view loader(const std::string& architecture);

/// Gives a value that differs between any two builds whose servers or scripts differ.
std::string_view payload_version();

/// Gives the archive that adds the host's static bash and BusyBox to an image with no shell.
std::string shell_kit(const std::string& architecture);

}  // namespace sandboxctl::provision
