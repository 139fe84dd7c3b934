#include "workspace/git_config.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace sandboxctl::workspace {
namespace {

// An entry goes on past a newline that follows a backslash.
std::string_view next_entry(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n') return text.substr(0, at + 1);
    if (text[at] == '\\') at += text.substr(at + 1, 2) == "\r\n" ? 2 : 1;
  }
  return text;
}

// Also when it is commented out.
bool sets_secret(std::string_view assignment) {
  constexpr std::array words{"extraheader", "pass", "token", "secret", "cookie", "apikey", "api-key"};
  const auto equals = assignment.find('=');
  const auto key = lower_case(assignment.substr(0, equals == std::string_view::npos ? 0 : equals));
  return std::ranges::any_of(words, [&](const char* word) { return contains(key, word); });
}

}  // namespace

std::string quoted_for_git(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '\n') quoted += '\\';
    quoted += letter == '\n' ? 'n' : letter;
  }
  return quoted + '"';
}

// In an ssh URL a bare user, such as `git@`, is no secret, and is needed.
std::string without_logins(std::string_view entry) {
  std::string kept;
  for (std::size_t mark = 0; (mark = entry.find("://")) != std::string_view::npos;) {
    kept += entry.substr(0, mark + 3);
    entry.remove_prefix(mark + 3);
    const auto at = entry.substr(0, entry.find_first_of("/ \t\n\"")).rfind('@');
    if (at == std::string_view::npos) continue;
    if (!kept.ends_with("ssh://") || contains(entry.substr(0, at), ":")) entry.remove_prefix(at + 1);
  }
  return kept.append(entry);
}

std::string without_credentials(std::string_view config) {
  std::string kept;
  bool is_in_credential_section = false;
  while (!config.empty()) {
    auto entry = next_entry(config);
    config.remove_prefix(entry.size());
    std::string_view header;
    if (trim(without_bom(entry)).starts_with('[')) {
      const auto quoted_end = entry.find("\"]");
      header = entry.substr(0, quoted_end != std::string_view::npos ? quoted_end + 2 : entry.find(']') + 1);
      entry.remove_prefix(header.size());
      is_in_credential_section = lower_case(trim(without_bom(header))).starts_with("[credential");
    }
    if (is_in_credential_section) continue;
    if (sets_secret(entry)) entry = header.empty() ? "" : "\n";
    kept += without_logins(header) + without_logins(entry);
  }
  return kept;
}

}  // namespace sandboxctl::workspace
