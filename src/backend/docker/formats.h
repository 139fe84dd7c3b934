#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backend/backend.h"

// These functions write and read Docker's JSON. An engine may send an unset field as missing, null or empty,
// and the readers treat all three alike.
namespace sandboxctl::backend::docker {

struct Traits {
  Info info{};
  /// Containers run in runc under the engine's own seccomp profile, which bars them from new namespaces.
  bool has_default_runtime_and_seccomp = false;
  /// AppArmor denies a container many operations if the engine sets no-new-privileges. Our server sets that
  /// flag anyway.
  bool breaks_under_no_new_privileges = false;
  /// The store drops the image of a running container once no tag names it.
  bool drops_untagged_images = false;
};

struct Created {
  std::string id{};
  std::vector<std::string> warnings{};
};

struct PullStep {
  /// The layer is empty in a step that concerns the whole image.
  std::string layer{};
  std::string status{};
  /// These count bytes. `total` is zero unless a transfer is under way.
  std::uint64_t done = 0, total = 0;
};

std::vector<std::string> dropped_capabilities(const ContainerRequest& request);
std::string create_body(const ContainerRequest& request);
Labels overlay_options(const workspace::Overlay& overlay);
std::string exec_body(const std::vector<std::string>& argv, bool with_stdin);
/// `image_body` describes the image whose run settings, such as its entrypoint, the commit restores.
std::string commit_body(const CommitRequest& request, std::string_view image_body);
std::string filter(const std::string& kind, const std::string& value);
std::string build_arguments(const Environment& values);

Traits read_traits(std::string_view body, bool is_podman);
/// Reads Podman's own API, since its Docker API looks for files of cgroups v1. Gives nothing under cgroups
/// v1.
std::optional<std::vector<std::string>> read_limits_missing_in_podman(std::string_view body);
Image read_image(std::string_view body);
/// Gives one image for each tag in `repository`.
std::vector<TaggedImage> read_images(std::string_view body, const std::string& repository);
Created read_created(std::string_view body);
Container read_container(std::string_view body);
std::string read_runtime(std::string_view body);
std::uint64_t read_written_bytes(std::string_view body);
std::uint64_t read_image_size(std::string_view body);
std::vector<Container> read_containers(std::string_view body);
/// Gives std::nullopt while the exec runs.
std::optional<int> read_exit_code(std::string_view body);

/// This is one line of the reply to a pull or a build.
struct StreamLine {
  PullStep step{};
  /// This is what a build printed.
  std::string output{};
  std::string image_id{};
  std::string error{};
};
Sink each_stream_line(std::function<void(StreamLine)> take);

/// Adds `:latest` where there is neither tag nor digest, or Docker would pull every tag.
std::string with_tag(const std::string& reference);

}  // namespace sandboxctl::backend::docker
