#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <sandboxctl/error.h>
#include <sandboxctl/units.h>

// What the readers of users' files share.
namespace sandboxctl::document {

/// Gives the file's bytes. It may be a pipe.
std::string read_source(const std::filesystem::path& file, std::size_t largest = 1 * MiB);
/// Also adds it to `sources`.
std::string read_source(std::vector<std::filesystem::path>& sources, const std::filesystem::path& file,
                        std::size_t largest = 1 * MiB);

/// Adds it to `sources`, if it is a regular file.
void note_source(std::vector<std::filesystem::path>& sources, const std::filesystem::path& file);

bool parse_switch(std::string_view text);

[[noreturn]] void fail_at(const std::filesystem::path& file, std::size_t line, const std::string& message,
                          const std::string& hint, ErrorCode code = ErrorCode::invalid_argument);

/// A host path as a file in `base` means it. No shell has seen it, so `~` is expanded here.
std::filesystem::path path_from(const std::filesystem::path& base, const std::filesystem::path& path);

}  // namespace sandboxctl::document
