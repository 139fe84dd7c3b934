#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

// These helpers read line-based files that people edit by hand and paste into.
namespace sandboxctl::document {

inline constexpr std::string_view no_break_space = "\xC2\xA0";

/// Splits at LF, CRLF or CR, and drops a byte order mark.
std::vector<std::string_view> lines_of(std::string_view text);
/// Throws UsageError, naming the line, for a NUL byte, or for invalid UTF-8 outside a `#` comment.
void require_utf8(const std::vector<std::string_view>& lines, const std::filesystem::path& file);

/// Trims white space and no-break spaces from both ends.
std::string_view trim_blanks(std::string_view text);

}  // namespace sandboxctl::document
