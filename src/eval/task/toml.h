#pragma once

#include <filesystem>
#include <string_view>

#include "wire/json.h"

// This is the only code that uses toml++.
namespace sandboxctl::eval {

/// Dates and times become null. Throws UsageError, which names `file` and the line.
wire::Json parse_toml(std::string_view text, const std::filesystem::path& file);

}  // namespace sandboxctl::eval
