#pragma once

#include <string>

#include <sandboxctl/command.h>

// These functions adapt to an image that lacks what the user's terminal needs.
namespace sandboxctl::server {

/// Gives `wanted` if the image's terminfo has it, and otherwise a type that every terminal emulates.
std::string known_terminal_type(const std::string& wanted, const Environment& env);

/// Gives the name of a UTF-8 locale, or an empty string if the image has none.
std::string utf8_locale();

}  // namespace sandboxctl::server
