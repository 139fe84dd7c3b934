#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/command.h>
#include <sandboxctl/policy.h>
#include <sandboxctl/tool.h>

namespace sandboxctl {

enum class MountMode {
  cow,  ///< An overlay: ready at once, and the agent's writes wait for apply. Where none can be made, `copy`.
  rw,   ///< The agent's writes go straight to the host.
  ro,   ///< Read-only, for root inside as well.
  copy,       ///< An upload that leaves out secrets and what is ignored. The agent's writes wait for apply.
  automatic,  ///< `copy` under a policy, and otherwise `cow`.
};

struct Mount {
  std::filesystem::path host{};
  /// A single file that is left at the default goes into that folder.
  std::string guest = "/workspace";
  MountMode mode = MountMode::automatic;
};

/// A TCP port of the sandbox's, and the one on the host's 127.0.0.1 that leads to it.
struct Port {
  std::uint16_t guest = 0;
  /// Zero picks a free one.
  std::uint16_t local = 0;
};

/// How the host reaches the server in the sandbox.
enum class Route {
  automatic,  ///< `socket` where it works, and otherwise `tunnel`.
  socket,     ///< A Unix socket in the state folder.
  tunnel,     ///< The stdio of an engine exec.
  tcp,        ///< A port on 127.0.0.1, for clients in other languages.
};

enum class PullPolicy { missing, always, never };

using Labels = std::map<std::string, std::string>;

/// What to start. All of it is checked before anything is made.
struct Spec {
  /// A reference or an alias.
  std::string image = "default";
  /// In place of `image`: a folder with a Dockerfile, or the path of one, for the engine to build.
  std::filesystem::path build{};
  /// Up to 63 of `a-z A-Z 0-9 _ . -`, starting with a letter or digit. Empty picks one.
  std::string name{};
  std::vector<Mount> mounts{};
  /// Where commands start. Empty is the first mounted folder, else the image's WORKDIR if the agent can
  /// enter it, else the agent's home.
  std::string workdir{};
  Environment env{};
  Labels labels{};
  /// Lines that each new or replaced shell runs first.
  std::vector<std::string> init{};
  /// `public`, `open`, `none`, or the name of one of the engine's networks. `public` reaches the internet,
  /// but no private address, no other container and not the host.
  std::string network = "public";
  /// With any of these three, the sandbox has no network but its gateway.
  std::optional<Policy> policy{};
  /// Each is `PROFILE` or `PROFILE:REPO,...`, and adds to the policy.
  std::vector<std::string> providers{};
  std::optional<BridgeLink> bridge{};
  /// Needs a network, and a program that listens on all addresses. Sandbox::forward needs neither.
  std::vector<Port> publish{};
  Route route = Route::automatic;
  PullPolicy pull = PullPolicy::missing;
  /// `linux/ARCHITECTURE[/VARIANT]`. Empty takes the image that the engine has, or pulls the engine's own.
  std::string platform{};
  /// Also runs the image's ENTRYPOINT and CMD, as the image's user. Its output goes to the logs.
  bool run_entrypoint = false;

  /// These two are installed once, into a prepared image, whatever `network` says.
  std::vector<std::string> packages{};
  std::vector<Tool> tools{};

  // Each of the next three gives up promises: see docs/design/security.md.
  /// Installs sudo if it is missing, and lets the agent use it with no password.
  bool sudo = false;
  /// The agent is uid 0.
  bool root = false;
  /// Capabilities, such as `SYS_PTRACE`, for root in the sandbox.
  std::vector<std::string> cap_add{};
  /// One of the engine's OCI runtimes, such as `runsc`, or a cluster's RuntimeClass. Empty is its default.
  std::string runtime{};

  std::optional<double> cpus{};
  /// Bytes, with no swap on top. Empty is three quarters of the engine's memory, or on Kubernetes no limit.
  std::optional<std::uint64_t> memory{};
  /// The most processes and threads at once.
  std::uint32_t pids = 4096;
  std::optional<std::uint64_t> shm_size{};

  /// These two count from when it is ready, and the sandbox enforces them itself. At either, all its
  /// processes end, and it goes unless it has a `cow` or `copy` mount, whose work can still be applied.
  std::optional<std::chrono::milliseconds> ttl{};
  /// It is idle while no command or other call is under way. Background processes do not count.
  std::optional<std::chrono::milliseconds> idle_timeout{};
  /// For a sandbox that is to be detached. Its container, with its log and all its files, is kept when it
  /// ends. Otherwise the engine removes the container, which is how it goes with a killed owner. One that
  /// comes from a pool is never durable.
  bool durable = false;

  /// How long the prepare script, and then the server, may each take.
  std::chrono::milliseconds start_timeout = std::chrono::seconds{60};

  /// The files that this was read from. The agent must not be able to widen its next sandbox, so they are
  /// read-only in an `rw` mount, and only a forced apply changes them.
  std::vector<std::filesystem::path> source_files{};
  /// Those that a sandbox.yaml named outside its own folder. With any, a start under a policy is refused.
  std::vector<std::filesystem::path> stray_paths{};

  // Other engines than Kubernetes refuse these three.
  /// The names of Secrets with which a node may pull the image.
  std::vector<std::string> pull_secrets{};
  Labels node_selector{};
  /// Each is `KEY[=VALUE][:EFFECT]`.
  std::vector<std::string> tolerations{};

  /// Unapplied work goes with the sandbox, however that ends. Otherwise it stays as a `saved` sandbox.
  bool discard_work = false;
  /// Commands get the image's variables, HOME and `env`, as from `docker exec`, and none of ours.
  bool plain_env = false;
  /// What `public` lets through all the same. Each is a name, an address or a range, with an optional
  /// `:PORT`.
  std::vector<std::string> allow_hosts{};
  /// Patterns, as in .gitignore, for the secrets in `cow` and `copy` mounts that the agent may read after
  /// all.
  std::vector<std::string> show_secrets{};
  /// With this too, the sandbox has no network but its gateway. Its `inference` holds unless `policy` has
  /// one.
  std::optional<Policy> model_policy{};

  // These three go with `build`.
  Environment build_args{};
  std::string build_target{};
  /// Each is `id=ID,src=FILE` or `id=ID,env=NAME`, as for `docker build --secret`.
  std::vector<std::string> build_secrets{};
  /// On Kubernetes, built images are pushed below this `HOST[/PATH]`.
  std::string registry{};

  /// Compose files, of which later ones override earlier ones. A folder stands for its usual files.
  std::vector<std::filesystem::path> compose{};
  /// The sandbox is this service, and the others run beside it. With an `image` or a `build`, it need not be
  /// in the files.
  std::string service{};
  std::vector<std::string> profiles{};
  /// A devcontainer.json, or a folder that has one in a usual place.
  std::filesystem::path devcontainer{};
  /// Those two kinds of file can read these variables, and none of this process's.
  Environment variables{};
  /// Keys and mounts of those files that are left out, rather than refused.
  std::vector<std::string> skipped_keys{};
  /// What those files may do on the host after all: `build.network`, `external`, `features` or
  /// `initializeCommand`.
  std::vector<std::string> trusted_keys{};
};

/// Reads `HOST[:GUEST][:MODE]`, or `host=...,guest=...,mode=...` quoted as CSV. Throws UsageError.
Mount parse_mount(std::string_view text);
MountMode parse_mount_mode(std::string_view text);
/// Reads `[LOCAL:]PORT`, where LOCAL defaults to PORT.
Port parse_port(std::string_view text);
Route parse_route(std::string_view text);
PullPolicy parse_pull_policy(std::string_view text);

/// Checks the spec's policy and providers, and gives a line for each thing that they allow. With no mount, a
/// provider's default repository is this folder's origin. Throws UsageError.
std::vector<std::string> describe_policy(const Spec& spec);
/// Whether they would let this request pass. No name is resolved, and no secret is read.
Decision check_request(const Spec& spec, const std::string& method, const std::string& url);

std::string_view to_string(MountMode mode);
std::string_view to_string(Route route);
std::string_view to_string(PullPolicy policy);

}  // namespace sandboxctl
