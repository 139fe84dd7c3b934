#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

// Docker's JSON. Engines leave out, null or empty the same unset field, and readers treat all three alike.
namespace sandboxctl::engine::docker {

std::vector<std::string> dropped_capabilities(const ContainerRequest& request);
std::string create_body(const ContainerRequest& request);
Labels overlay_options(const Overlay& overlay);
std::string exec_body(const std::vector<std::string>& argv, bool with_stdin);
/// `image_body` describes the image whose way of running is to be restored.
std::string commit_body(const CommitRequest& request, std::string_view image_body);
std::string filter(const std::string& kind, const std::string& value);
std::string build_arguments(const Environment& values);

/// All but the product.
Traits read_traits(std::string_view body);
Image read_image(std::string_view body);
/// One for each tag in `repository`.
std::vector<TaggedImage> read_images(std::string_view body, const std::string& repository);
Created read_created(std::string_view body);
Container read_container(std::string_view body);
std::uint64_t read_written_bytes(std::string_view body);
std::vector<Container> read_containers(std::string_view body);
/// Gives std::nullopt while the exec runs.
std::optional<int> read_exit_code(std::string_view body);

/// A line of the reply to a pull or a build.
struct StreamLine {
  PullStep step{};
  /// What a build printed.
  std::string output{};
  std::string image_id{};
  std::string error{};
};
Sink each_stream_line(std::function<void(StreamLine)> take);

/// Adds `:latest` where there is neither tag nor digest, or Docker would pull every tag.
std::string with_tag(const std::string& reference);

}  // namespace sandboxctl::engine::docker
