#pragma once

#include <filesystem>
#include <string_view>

#include <sandboxctl/command.h>

#include "document/variables.h"

namespace sandboxctl::spec {

/// `file` appears in errors, which never show a value.
Environment parse_env_file(std::string_view text, const std::filesystem::path& file);

/// Reads the file as Compose does. Values that are not in single quotes are expanded, from `lookup` and then
/// from the earlier lines, and a name alone takes its value from `lookup`.
Environment parse_compose_env_file(std::string_view text, const std::filesystem::path& file,
                                   const document::Lookup& lookup);

}  // namespace sandboxctl::spec
