#pragma once

#include <string>

#include "base/text.h"
#include "support/program.h"

namespace sandboxctl::test {

/// Gives the text with each kind of line end, and as Windows saves it.
inline Words ways_to_save(const std::string& text) {
  const auto parts = split(text, '\n');
  const Words lines{parts.begin(), parts.end()};
  return {text, join(lines, "\r\n"), join(lines, "\r"), "\xEF\xBB\xBF" + join(lines, "\r\n")};
}

/// Gives ASCII text as Windows PowerShell's `>` writes it.
inline std::string as_utf16(const std::string& text) {
  std::string saved = "\xFF\xFE";
  for (const char letter : text) saved.append({letter, '\0'});
  return saved;
}

}  // namespace sandboxctl::test
