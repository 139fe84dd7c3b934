#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/files.h>

namespace sandboxctl::workspace {

/// Matches .dockerignore patterns. Unlike git's, they are all relative to the top, and `!` can re-include a
/// file in an ignored folder.
class DockerIgnore {
 public:
  explicit DockerIgnore(std::string_view text);

  [[nodiscard]] bool ignores(std::string_view path) const;
  /// Tells whether some `!` pattern could match a path below `folder`.
  [[nodiscard]] bool may_keep_below(std::string_view folder) const;

 private:
  struct Pattern {
    std::vector<std::string> parts;
    bool ignores = true;
  };

  std::vector<Pattern> patterns_;
};

struct BuildContext {
  std::filesystem::path folder{};
  /// The Dockerfile need not lie in `folder`. With `dockerfile_text`, the path is only for messages.
  std::filesystem::path dockerfile{};
  std::string dockerfile_text{};
  /// Tells whether a path that .dockerignore lets through must be left out all the same. It may be empty.
  std::function<bool(const std::filesystem::path&)> hides{};
};

/// Takes a folder with a Dockerfile, or a Dockerfile of any name. Throws UsageError.
BuildContext find_build_context(const std::filesystem::path& path);

struct ContextScan {
  /// This is the same for two folders whose files have the same names, modes and content.
  std::string digest;
  /// These are the rules of a .dockerignore that also leaves out what is hidden.
  std::string ignore_rules;
};
ContextScan scan_build_context(const BuildContext& context, const std::stop_token& stop);

/// Gives the name that the Dockerfile has in the archive.
std::string dockerfile_in_archive(const BuildContext& context);
/// Writes the tar archive that an engine builds from, with `more_files` at its top.
void write_build_context(const BuildContext& context, const std::map<std::string, std::string>& more_files,
                         const Sink& sink, const std::stop_token& stop);

}  // namespace sandboxctl::workspace
