#include "document/lines.h"

#include "base/text.h"
#include "document/source_file.h"

namespace sandboxctl::document {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (auto line : split(without_bom(text), '\n')) {
    line.remove_suffix(line.ends_with('\r') ? 1 : 0);
    for (const auto part : split(line, '\r')) lines.push_back(part);
  }
  return lines;
}

void require_utf8(const std::vector<std::string_view>& lines, const std::filesystem::path& file) {
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const auto line = lines[at];
    if ((is_utf8(line) || line.starts_with('#')) && !contains(line, {"\0", 1})) continue;
    fail_at(file, at + 1, "this is not a line of UTF-8 text",
            "save the file as UTF-8, not as UTF-16 or ANSI");
  }
}

std::string_view trim_blanks(std::string_view text) {
  for (text = trim(text); text.starts_with(no_break_space);) text = trim(text.substr(no_break_space.size()));
  while (text.ends_with(no_break_space)) text = trim(text.substr(0, text.size() - no_break_space.size()));
  return text;
}

}  // namespace sandboxctl::document
