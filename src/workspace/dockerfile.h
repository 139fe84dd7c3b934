#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/command.h>

namespace sandboxctl::workspace {

/// This is what must be known of a Dockerfile before it is built. The builder reads all the rest.
struct Dockerfile {
  struct Mention {
    std::string text{};
    std::size_t line = 0;
  };

  std::filesystem::path file{};
  std::string text{};
  /// Not every builder has these. Most are an instruction with a flag, such as `COPY --link`.
  std::vector<Mention> features{};
  /// These are the images of FROM, `--from` and `--mount`, without the file's own stages.
  std::vector<Mention> images{};
  /// A `# syntax=` line names this image. Only BuildKit uses it.
  Mention frontend{};
  /// ADD fetches these URLs.
  std::vector<Mention> downloads{};
  /// BuildKit's own arguments, such as TARGETARCH, that the file declares with no value.
  std::vector<std::string> platform_arguments{};
  /// A COPY or an ADD to `.` ends at each of these offsets in `text`.
  std::vector<std::size_t> ends_of_copies_to_dot{};
};

/// `arguments` are the build arguments. Throws UsageError.
Dockerfile read_dockerfile(std::string text, const std::filesystem::path& file, const Environment& arguments);

/// Gives the arguments that BuildKit sets by itself. Both platforms are `linux/ARCHITECTURE[/VARIANT]`.
Environment platform_arguments(const std::string& target, const std::string& builder);

}  // namespace sandboxctl::workspace
