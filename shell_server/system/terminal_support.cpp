#include "system/terminal_support.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/text.h"

namespace sandboxctl::server {
namespace {

bool is_present(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

// These are the places in which ncurses looks.
std::vector<std::string> terminfo_folders(Environment env) {
  std::vector<std::string> folders{env["TERMINFO"], env["HOME"] + "/.terminfo", "/etc/terminfo",
                                   "/lib/terminfo", "/usr/share/terminfo"};
  for (const auto folder : split(env["TERMINFO_DIRS"], ':')) folders.emplace_back(folder);
  std::erase(folders, "");
  return folders;
}

}  // namespace

std::string known_terminal_type(const std::string& wanted, const Environment& env) {
  if (wanted.empty() || wanted == "dumb") return wanted;
  const auto folders = terminfo_folders(env);
  for (const auto& type : std::vector<std::string>{wanted, "xterm-256color", "xterm"}) {
    const auto has_it = [&](const std::string& folder) {
      return is_present(std::filesystem::path{folder} / type.substr(0, 1) / type);
    };
    if (std::ranges::any_of(folders, has_it)) return type;
  }
  return wanted;
}

std::string utf8_locale() {
  return is_present("/usr/lib/locale/C.utf8") || is_present("/usr/lib/locale/C.UTF-8") ? "C.UTF-8" : "";
}

}  // namespace sandboxctl::server
