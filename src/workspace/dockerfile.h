#pragma once

#include <filesystem>
#include <string_view>

#include <sandboxctl/command.h>

namespace sandboxctl::workspace {

/// Throws `unsupported`, naming the line, for syntax that Docker's classic builder accepts and then builds
/// wrongly. `arguments` are the build arguments.
void require_classic_syntax(std::string_view text, const std::filesystem::path& file,
                            const Environment& arguments);

}  // namespace sandboxctl::workspace
