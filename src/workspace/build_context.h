#pragma once

#include <filesystem>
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
  std::filesystem::path folder;
  /// This is a file name in `folder`.
  std::string dockerfile;
};

/// Takes a folder with a Dockerfile, or a Dockerfile of any name. Throws UsageError.
BuildContext find_build_context(const std::filesystem::path& path);

/// Writes the tar archive that the engine builds from. `state_folder` is never in it.
void write_build_context(const BuildContext& context, const std::filesystem::path& state_folder,
                         const Sink& sink, const std::stop_token& stop);

}  // namespace sandboxctl::workspace
