#pragma once

#include <filesystem>
#include <string_view>

#include <sandboxctl/command.h>

namespace sandboxctl::spec {

/// `file` appears in errors, which never show a value.
Environment parse_env_file(std::string_view text, const std::filesystem::path& file);

}  // namespace sandboxctl::spec
