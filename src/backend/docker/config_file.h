#pragma once

#include <filesystem>

#include "wire/json.h"

// These functions read the docker CLI's own settings.
namespace sandboxctl::backend::docker {

std::filesystem::path config_folder();

/// Gives an empty object for a file that is missing, unreadable or blank. Throws UsageError for bad JSON.
wire::Json read_settings_file(const std::filesystem::path& file);

inline wire::Json read_config() { return read_settings_file(config_folder() / "config.json"); }

}  // namespace sandboxctl::backend::docker
