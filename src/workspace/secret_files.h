#pragma once

#include <string>
#include <string_view>

// These functions recognise files that hold secrets.
namespace sandboxctl::workspace {

bool has_secret_name(std::string_view name);

/// Tells whether a file of this name is worth searching for a private key. Source code and build outputs are
/// not.
bool may_hold_private_key(std::string_view name);

/// Gives false for anything but a regular file.
bool is_secret_file(int folder, const std::string& name);

/// Tells whether a folder of this name holds published packages, whose keys are examples that they may need.
bool holds_packages(std::string_view name);

}  // namespace sandboxctl::workspace
