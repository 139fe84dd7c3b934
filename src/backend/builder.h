#pragma once

#include <optional>

#include <sandboxctl/spec.h>

#include "base/subprocess.h"
#include "workspace/build_context.h"
#include "workspace/dockerfile.h"

namespace sandboxctl::backend {

struct BuildRequest {
  workspace::BuildContext context{};
  workspace::Dockerfile dockerfile{};
  /// See workspace::ContextScan.
  std::string ignore_rules{};
  std::string reference{}, platform{}, target{};
  Environment arguments{};
  /// Maps the ids of secrets to their content.
  std::map<std::string, std::string> secrets{};
  PullPolicy pull = PullPolicy::missing;
  bool uses_cache = true;
  /// If this is set, the steps reach only what a sandbox with this spec would, and get none of the user's
  /// proxy settings. A builder that cannot hold them to the `public` network gives them none.
  std::optional<Spec> confined_to{};
  /// The builder may use this empty folder, which only the caller can enter.
  std::filesystem::path scratch{};
  Sink on_output{};
  std::stop_token stop{};
};

/// A builder is safe to use from several threads.
class Builder {
 public:
  Builder() = default;
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  /// Gives the id of an image that a build would not have to pull.
  virtual std::optional<std::string> find_base(const std::string& reference) = 0;
  /// Gives what a container can be made from. Throws build_failed, or `unsupported` for a line that this
  /// builder cannot do.
  virtual std::string build(const BuildRequest& request) = 0;
};

// The rest is for the builders themselves.

/// For BuildKit, `version` is that of the Docker which holds it.
struct BuildTool {
  enum class Kind { classic, buildkit, buildah };
  Kind kind = Kind::classic;
  std::string version{};
};

/// Throws `unsupported`, naming each line that the tool would refuse or get wrong.
void require_features(const BuildRequest& request, const BuildTool& tool);

/// Gives the flags that buildx and Buildah have in common, and writes the files that they name.
std::vector<std::string> common_build_flags(const BuildRequest& request, const Environment& arguments);
/// Runs one of those two, and gives the image's id.
std::string run_build_tool(const BuildRequest& request, Subprocess tool, int input);
/// Runs a program, and gives its exit status.
int run_streaming(Subprocess program, int input, const Sink& on_output, const std::stop_token& stop);

/// Gives the context as an archive, in a file that has no name.
UniqueFd archive_context(const BuildRequest& request,
                         const std::map<std::string, std::string>& more_files = {});

[[noreturn]] void fail_to_build(const BuildRequest& request, const std::string& reason, bool had_network);

}  // namespace sandboxctl::backend
