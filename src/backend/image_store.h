#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <sandboxctl/event.h>
#include <sandboxctl/files.h>
#include <sandboxctl/info.h>
#include <sandboxctl/spec.h>

#include "backend/builder.h"

namespace sandboxctl::backend {

/// The defaults are those of a Dockerfile's HEALTHCHECK.
struct Healthcheck {
  /// An empty command means that there is no check.
  std::vector<std::string> argv{};
  std::chrono::milliseconds interval{30'000}, timeout{30'000}, start_period{0};
  std::int64_t retries = 3;
  std::chrono::milliseconds start_interval{5'000};
};

/// Takes `[CMD, ...]`, `[CMD-SHELL, LINE]` or `[NONE]`.
std::vector<std::string> healthcheck_argv(std::vector<std::string> test);

struct Image {
  std::string id{};
  /// The architecture has Go's spelling: `amd64` or `arm64`.
  std::string architecture{};
  std::string user{};
  std::string workdir{};
  Environment env{};
  std::vector<std::string> entrypoint{}, command{};
  Healthcheck healthcheck{};
  Labels labels{};
  /// The image declares a VOLUME at each of these paths.
  std::vector<std::string> volumes{};

  /// Any image suits an empty architecture.
  [[nodiscard]] bool suits(const std::string& wanted) const {
    return wanted.empty() || architecture == wanted;
  }
};

struct TaggedImage {
  std::string id{}, reference{};
  Labels labels{};
};

/// Says what becomes of the untagged parents of a removed image.
enum class Parents { keep, prune };

struct CommitRequest {
  /// An empty reference leaves the image untagged.
  std::string reference{};
  /// These two add to the container's values or override them, and cannot remove any.
  Environment env{};
  Labels labels{};
  /// An empty user keeps that of the container's image.
  std::string user{};
};

/// The reference of each checkpoint's image begins with this.
inline constexpr auto checkpoint_prefix = "sandboxctl-checkpoint:";

/// A store holds the images of one back end. It is safe to use from several threads, and its calls throw
/// EngineError.
class ImageStore : public Builder {
 public:
  virtual std::optional<Image> find(const std::string& reference) = 0;
  virtual std::vector<TaggedImage> list(const std::string& repository) = 0;
  /// Takes an id or a reference. Gives false for an image that is gone already, or still in use.
  virtual bool remove(const std::string& image, Parents parents) = 0;

  virtual void make_empty(const std::string& reference) = 0;
  /// Gives the user's proxy settings, as variables for the commands that make an image.
  [[nodiscard]] virtual Environment proxy_variables() const = 0;
  /// Gives false if the container's runtime is known to write where `commit` reads.
  virtual bool may_hide_changes(const std::string& container_id) = 0;
  /// Tells whether `commit` would find a file that the container has added. This can take as long as a
  /// commit.
  virtual bool sees_new_file(const std::string& container_id, const std::string& path) = 0;
  /// Makes an image of a container's files, without its mounts, and gives the id. The image keeps the
  /// entrypoint and user of the container's own image.
  virtual std::string commit(const std::string& container_id, const CommitRequest& request) = 0;
  /// Works like `commit`, but the image need serve only sandboxes. Gives the bytes that it has added.
  virtual std::uint64_t checkpoint(const std::string& container_id, const CommitRequest& request) = 0;
  /// Takes each image before those that it stands on. It also frees what ended containers have held.
  virtual void remove_checkpoints(const std::vector<std::string>& references) = 0;
  /// Makes an image of `base` with a tar archive unpacked over it, and gives the id. A file may replace a
  /// folder, and what lies in a VOLUME is kept.
  virtual std::string add_files(const std::string& base, const Source& tar, const std::string& reference,
                                const EventHandler& emit) = 0;
};

/// No other program manages this store, so it has the calls behind `sandboxctl image`.
class ManagedImageStore : public ImageStore {
 public:
  virtual std::vector<StoredImage> list_all() = 0;
  /// Takes an id or a reference, and throws image_not_found.
  virtual StoredImage describe(const std::string& image) = 0;
  /// Reads an archive of `docker save`, of the OCI's layout, or of a root file system. `reference` may be
  /// empty.
  virtual std::vector<StoredImage> import_archive(const Source& archive, const std::string& reference,
                                                  const std::stop_token& stop) = 0;
  /// Removes the images with no name that no container uses, and the caches. Gives the images.
  virtual std::vector<StoredImage> prune() = 0;
};

}  // namespace sandboxctl::backend
