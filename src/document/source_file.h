#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <sandboxctl/error.h>
#include <sandboxctl/units.h>

// The readers of users' files share these helpers.
namespace sandboxctl::document {

/// The message of this error begins with the file that it is about, so a caller need not name one.
struct ErrorInFile : UsageError {
  using UsageError::UsageError;
};

/// Gives the file's bytes. The file may be a pipe.
std::string read_source(const std::filesystem::path& file, std::size_t largest = 1 * MiB);
/// Reads the file, and also adds it to `sources`.
std::string read_source(std::vector<std::filesystem::path>& sources, const std::filesystem::path& file,
                        std::size_t largest = 1 * MiB);

/// Adds `file` to `sources` if it is a regular file. A link is added under both names.
void note_source(std::vector<std::filesystem::path>& sources, const std::filesystem::path& file);

bool parse_switch(std::string_view text);

[[noreturn]] void fail_at(const std::filesystem::path& file, std::size_t line, const std::string& message,
                          const std::string& hint, ErrorCode code = ErrorCode::invalid_argument);

/// Resolves a host path that was written in a file in the folder `base`. No shell has seen the path, so `~`
/// is expanded here.
std::filesystem::path path_from(const std::filesystem::path& base, const std::filesystem::path& path);

}  // namespace sandboxctl::document
