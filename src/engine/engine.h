#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <sandboxctl/files.h>
#include <sandboxctl/spec.h>

#include "base/fd.h"
#include "base/subprocess.h"

namespace sandboxctl::engine {

/// With Docker's defaults.
struct Healthcheck {
  /// Empty is no check.
  std::vector<std::string> argv{};
  std::chrono::milliseconds interval{30'000}, timeout{30'000}, start_period{0};
  std::int64_t retries = 3;
};

/// Takes Docker's `[CMD, ...]`, `[CMD-SHELL, LINE]` or `[NONE]`.
std::vector<std::string> healthcheck_argv(std::vector<std::string> test);

struct Image {
  std::string id{};
  /// As Go names them: `amd64`, `arm64`.
  std::string architecture{};
  std::string user{};
  std::string workdir{};
  /// The value of its PATH.
  std::string path{};
  std::vector<std::string> entrypoint{}, command{};
  Healthcheck healthcheck{};
  Labels labels{};
  /// Paths at which the engine mounts a volume.
  std::vector<std::string> volumes{};
};

struct TaggedImage {
  std::string id{}, reference{};
  Labels labels{};
};

/// What becomes of the unnamed images that a removed one stood on.
enum class Parents { keep, prune };

struct PullStep {
  /// Empty for what concerns the whole image.
  std::string layer{};
  std::string status{};
  /// Bytes. `total` is zero unless a transfer is under way.
  std::uint64_t done = 0, total = 0;
};

struct PullRequest {
  std::string reference{};
  /// As in Spec.
  std::string platform{};
  std::function<void(const PullStep&)> on_step{};
  std::stop_token stop{};
};

/// What an engine says of itself.
struct Traits {
  /// `Docker`, `Podman` or `Kubernetes`.
  std::string product{};
  std::string version{}, architecture{};
  /// The container's root is the user who runs the engine, and all other ids are that user's spare ones.
  bool is_rootless = false;
  /// Every id in a container is a spare one.
  bool remaps_users = false;
  bool has_selinux = false;
  /// Zero for a cluster.
  double cores = 0;
  /// Those of `cpus`, `memory` and `pids` that it cannot enforce.
  std::vector<std::string> missing_limits{};
};

struct BuildRequest {
  /// A tar archive.
  Source context{};
  std::string dockerfile{};
  std::string reference{};
  std::string platform{};
  Environment arguments{};
  /// Also when the engine has it.
  bool pulls_base = false;
  Sink on_output{};
  std::stop_token stop{};
};

struct Bind {
  std::filesystem::path source{};
  std::string target{};
  bool read_only = false;
};

struct Overlay {
  std::filesystem::path lower{}, upper{}, work{};
};

/// A folder that lasts as long as the container. It starts empty, unless it is an overlay.
struct Volume {
  std::string target{};
  std::optional<Overlay> overlay{};
  /// With a name, containers share it, it starts with the first one's files, and it waits for remove_volume.
  std::string name{};
  bool read_only = false;
};

/// What a container does with the user's own files. Our door is not among them.
enum class HostFiles { none, read, write };

struct Toleration {
  std::string key{};
  /// Without one, any value is tolerated.
  std::optional<std::string> value{};
  /// Empty is every effect.
  std::string effect{};
};

/// Reads `KEY[=VALUE][:EFFECT]`. Throws UsageError.
Toleration parse_toleration(std::string_view text);

/// What only a cluster heeds.
struct PodRequest {
  /// The program that holds the container until its first upload, and how long that waits.
  std::string_view loader{};
  std::chrono::seconds upload_timeout{};
  /// These four are as in Spec.
  PullPolicy pull = PullPolicy::missing;
  std::vector<std::string> pull_secrets{};
  Labels node_selector{};
  std::vector<std::string> tolerations{};
  /// The cluster ends it after this long, or once it has written this many bytes.
  std::optional<std::chrono::seconds> deadline{};
  std::optional<std::uint64_t> disk{};
};

/// A container whose first process runs as root. By default it has less than the engine's usual capabilities,
/// and no process can gain any.
struct ContainerRequest {
  std::string name{};
  std::string image{};
  std::vector<std::string> entrypoint{};
  /// Naming root needlessly would put it into the images that are committed.
  bool image_names_user = true;
  Environment env{};
  Labels labels{};
  std::vector<Bind> binds{};
  std::vector<Volume> volumes{};
  /// A container whose binds and volumes this one has too. After an upload, a volume lasts as long as either.
  std::string mounts_from{};
  HostFiles host_files = HostFiles::none;
  /// The ids in the container that use the host's files, and so must be the caller's on the host.
  Identity file_user{};
  /// As in Spec.
  std::string network{};
  /// In place of `network`: a running container, whose network namespace this one joins.
  std::string network_of{};
  std::vector<Port> ports{};
  std::optional<double> cpus{};
  std::optional<std::uint64_t> memory{}, shm_size{};
  std::uint32_t pids = 0;
  bool allows_setuid = false;
  std::vector<std::string> cap_add{};
  std::string runtime{};
  /// The engine then removes it, with its volumes and its log. On a cluster that waits for collect_garbage.
  bool goes_when_it_ends = false;
  PodRequest pod{};
};

struct Created {
  std::string id{};
  std::vector<std::string> warnings{};
};

struct Container {
  std::string id{};
  std::string name{};
  std::string state{};
  Labels labels{};
  std::int64_t created = 0;
  /// The id of its image.
  std::string image{};
  // These two are not in a listing.
  /// Those that are published.
  std::vector<Port> ports{};
  bool goes_when_it_ends = false;
};

struct CommitRequest {
  /// Empty gives the image no name.
  std::string reference{};
  /// These two can only add to the container's, or override them.
  Environment env{};
  Labels labels{};
  /// Empty is the user of the container's image.
  std::string user{};
};

struct ExecRequest {
  std::vector<std::string> argv{};
  /// Output that ends with this counts as status 0. It comes well before the engine has the real status.
  std::string last_words{};
  std::chrono::milliseconds timeout{};
  std::stop_token stop{};
};

struct ExecOutcome {
  /// Missing if it did not end in time.
  std::optional<int> exit_code{};
  /// The start and the end of stdout and stderr together.
  std::string output{};
};

class Cluster;

/// What a sandbox needs of a container engine. Safe to use from several threads. Calls throw EngineError
/// unless they say otherwise.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  [[nodiscard]] virtual std::string address() const = 0;
  /// The socket through which it is reached, if that is a file on this machine.
  [[nodiscard]] virtual std::optional<std::filesystem::path> socket_path() const = 0;
  /// Null unless it is one. Then the calls that make images, `start` and `halt` throw `unsupported`.
  virtual Cluster* cluster() { return nullptr; }
  virtual Traits traits() = 0;

  virtual std::optional<Image> find_image(const std::string& reference) = 0;
  virtual void pull(const PullRequest& request) = 0;
  /// Makes an image with no files.
  virtual void make_empty_image(const std::string& reference) = 0;

  /// Gives the image's id. Throws build_failed.
  virtual std::string build(const BuildRequest& request) = 0;
  /// The user's proxy settings, as variables for what runs in a container.
  [[nodiscard]] virtual Environment proxy_variables() const = 0;
  virtual std::vector<TaggedImage> list_images(const std::string& repository) = 0;
  /// Takes an id or a reference. Gives false for one that is gone already, or still in use.
  virtual bool remove_image(const std::string& image, Parents parents) = 0;
  /// Makes an image of a container's files, less its mounts. It runs as the container's own image does,
  /// whatever entrypoint and user the container has. Gives its id.
  virtual std::string commit(const std::string& id, const CommitRequest& request) = 0;

  /// Throws name_in_use. This and the next three throw mount_refused if the engine cannot make a mount.
  virtual Created create(const ContainerRequest& request) = 0;
  /// Unpacks a tar archive at the container's root.
  virtual void upload(const std::string& id, std::string_view tar) = 0;
  /// The same for a large one, whose files may also take the place of folders.
  virtual void upload_replacing(const std::string& id, const Source& tar) = 0;
  virtual void start(const std::string& id) = 0;
  /// Throws name_in_use.
  virtual void rename(const std::string& id, const std::string& name) = 0;
  /// Ends it, and keeps its files.
  virtual void halt(const std::string& id) = 0;
  /// Kills it, and removes it with its volumes. One that is gone already is no error.
  virtual void remove(const std::string& id) = 0;
  /// One that is gone already, or still in use, is no error.
  virtual void remove_volume(const std::string& name) = 0;
  /// The size of the files that a container has written outside its mounts.
  virtual std::uint64_t written_bytes(const std::string& id) = 0;

  /// Runs a program as root, and waits for it.
  virtual ExecOutcome exec(const std::string& id, const ExecRequest& request) = 0;
  /// Runs a program as root, and gives a socket that is joined to its stdin and stdout.
  virtual UniqueFd open_stream(const std::string& id, const std::vector<std::string>& argv) = 0;

  /// Takes an id or a whole name.
  virtual std::optional<Container> find(const std::string& container) = 0;
  /// A label is `KEY` or `KEY=VALUE`.
  virtual std::vector<Container> list(const std::string& with_label) = 0;
  virtual std::string logs(const std::string& id) = 0;
};

/// Picks the engine for ManagerOptions::engine, without contacting it yet.
std::shared_ptr<Engine> connect(const std::string& url, std::chrono::milliseconds timeout);

/// Where the engines that we know put their sockets, in the order in which they are tried.
std::vector<std::filesystem::path> usual_sockets();

}  // namespace sandboxctl::engine
