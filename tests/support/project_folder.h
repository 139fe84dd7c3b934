#pragma once

#include <map>

#include "support/rig.h"

namespace sandboxctl::test {

/// This is a command that answers each connection to port 8000 with $WORD.
inline constexpr auto word_server =
    R"([perl, -MIO::Socket::INET, -e, '$$s = IO::Socket::INET->new(LocalPort => 8000, Listen => 5, ReuseAddr => 1) or die; )"
    R"(while ($$c = $$s->accept) { print $$c "$$ENV{WORD}\n"; close $$c }'])";

/// This line for bash defines `ask HOST`, which prints that answer, or else `none`. It waits for the port,
/// since a start promises that only of a service with a health check.
inline constexpr auto define_ask =
    "ask() { local end=$((SECONDS + 30)); until cat </dev/tcp/$1/8000; do "
    "((SECONDS < end)) || { echo none; return; }; sleep 0.05; done; } 2>/dev/null; ";

/// Holds a project's files in a rig's scratch folder. In their text, IMAGE and SERVER stand for the Debian
/// image and for `word_server`.
struct ProjectFolder {
  explicit ProjectFolder(const std::map<std::string, std::string>& files = {}) {
    for (const auto& [name, text] : files) write(name, text);
  }

  void write(const std::string& name, std::string text) const {
    for (const auto& [mark, meant] :
         std::map<std::string, std::string>{{"IMAGE", debian}, {"SERVER", word_server}}) {
      for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark))
        text.replace(at, mark.size(), meant);
    }
    fs::create_directories((path / name).parent_path());
    write_text(path / name, text);
  }

  /// Unless the spec names the project's files, they are those of the folder.
  [[nodiscard]] Spec complete(Spec spec) const {
    if (spec.name.empty()) spec.name = rig.name;
    if (spec.compose.empty() && spec.devcontainer.empty()) spec.compose = {path};
    spec.pull = PullPolicy::never;
    return spec;
  }
  [[nodiscard]] Sandbox start(Spec spec = {.network = "none"}) const {
    return rig.manager.start(complete(std::move(spec)));
  }

  Rig rig;
  const fs::path path = fs::canonical(rig.folder("project"));
};

}  // namespace sandboxctl::test
