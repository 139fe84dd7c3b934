#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <sandboxctl/agent.h>
#include <sandboxctl/audit.h>
#include <sandboxctl/bridge.h>
#include <sandboxctl/doctor.h>
#include <sandboxctl/episode.h>
#include <sandboxctl/eval.h>
#include <sandboxctl/event.h>
#include <sandboxctl/info.h>
#include <sandboxctl/pool.h>
#include <sandboxctl/sandbox.h>
#include <sandboxctl/spec.h>

namespace sandboxctl {

struct ManagerOptions {
  /// `local`, `local:///STORE`, `unix://PATH`, `tcp://HOST[:PORT]`, `ssh://[USER@]HOST[:PORT]` or
  /// `k8s://[CONTEXT][/NAMESPACE]`. Empty is $SANDBOXCTL_ENGINE, else $DOCKER_HOST, else the current Docker
  /// context, else the first of the usual sockets that answers. With no Docker or Podman installed it is
  /// `local`.
  std::string engine{};
  /// Empty is $SANDBOXCTL_STATE_DIR, else $XDG_STATE_HOME/sandboxctl, else ~/.local/state/sandboxctl.
  std::filesystem::path state_dir{};
  EventHandler on_event{};
  /// The longest that the engine may be silent in a call. Pulls, builds and commits wait longer.
  std::chrono::milliseconds engine_timeout = std::chrono::minutes{2};
  /// The `sandboxctl` of this release, which serves gateways and refills pools. Empty is the one beside this
  /// program, else on PATH.
  std::filesystem::path program{};
};

struct PruneOptions {
  /// Only the images that were prepared from this one, as the spec named it.
  std::string from{};
  bool dry_run = false;
};

struct GcOptions {
  bool dry_run = false;
  /// Also drops the work of `saved` sandboxes. The next two narrow that, and need it.
  bool saved = false;
  /// Only work that was saved at least this long ago.
  std::optional<std::chrono::milliseconds> older_than{};
  /// Only sandboxes whose `cow` and `copy` mounts all lie in this folder.
  std::filesystem::path folder{};
};

/// Starts and finds the sandboxes of one engine, which it first contacts when it has to.
/// Any number of threads may call one at once, and its sandboxes may outlive it.
class Manager {
 public:
  explicit Manager(const ManagerOptions& options = {});

  /// Returns once the sandbox takes commands. It comes from a Pool, if one matches. If it throws, nothing
  /// that it made is left.
  [[nodiscard]] Sandbox start(const Spec& spec = {}, const std::stop_token& stop = {}) const;
  /// Gives a handle to a running sandbox. Dropping it leaves the sandbox running.
  [[nodiscard]] Sandbox attach(const std::string& name) const;
  /// As Sandbox::resume, and then attach().
  Sandbox resume(const std::string& name) const;

  /// Returns once the pool is full. If it throws, a pool that it began is removed again.
  [[nodiscard]] Pool pool(const Spec& spec, const PoolOptions& options = {}) const;
  /// Those of this state folder and engine, whoever owns them.
  [[nodiscard]] std::vector<PoolInfo> pools() const;
  /// As Pool::fill, but it returns at once if another caller already waits to do the same.
  void refill_pool(const std::string& id, const std::stop_token& stop = {}) const;
  void drain_pool(const std::string& id) const;

  /// Makes the prepared image that this spec starts from, unless it exists, and gives its name.
  std::string prepare(const Spec& spec = {}, const std::stop_token& stop = {}) const;
  /// Removes the prepared and built images that no container uses, and gives them.
  std::vector<CachedImage> prune_images(const PruneOptions& options = {}) const;
  /// Removes what dead owners left, and gives it. It touches only what was made with this state folder, and
  /// drops work only if `options` say so.
  std::vector<Leftover> gc(const GcOptions& options = {}) const;
  /// Tries what sandboxes need of this machine and engine, for real. It ends at the first failure.
  [[nodiscard]] std::vector<Finding> doctor(const DoctorOptions& options = {}) const;

  /// These five work on the store of the local engine, and throw `unsupported` on any other.
  StoredImage pull_image(const std::string& reference, const std::string& platform = {},
                         const std::stop_token& stop = {}) const;
  /// Reads an archive of `docker save`, of the OCI's layout or of a root file system, where `-` is stdin.
  /// With a `reference`, it must hold one image, which gets that name.
  std::vector<StoredImage> import_images(const std::filesystem::path& archive,
                                         const std::string& reference = {},
                                         const std::stop_token& stop = {}) const;
  [[nodiscard]] std::vector<StoredImage> images() const;
  /// Takes a reference or an id. Throws `conflict` if that would remove an image that a sandbox uses.
  StoredImage remove_image(const std::string& image) const;
  /// Removes the store's caches, and the images that have no name and that no sandbox uses. Gives those
  /// images.
  std::vector<StoredImage> gc_images() const;

  /// These also cover sandboxes that no longer run, and `saved` ones.
  [[nodiscard]] std::vector<SandboxSummary> list() const;
  [[nodiscard]] SandboxInfo inspect(const std::string& name) const;
  [[nodiscard]] std::string logs(const std::string& name, const std::string& service = {}) const;
  [[nodiscard]] std::vector<CheckpointInfo> checkpoints(const std::string& name) const;
  void remove_checkpoints(const std::string& name, const std::vector<std::string>& labels) const;
  /// For these two, `NAME@LABEL` is the unapplied work of a checkpoint whose sandbox has been stopped.
  [[nodiscard]] Diff diff(const std::string& name, const DiffOptions& options = {}) const;
  Diff apply(const std::string& name, const ApplyOptions& options = {}) const;
  std::vector<FetchedRef> fetch(const std::string& name) const;
  MergeResult merge(const std::string& name, const MergeOptions& options = {}) const;
  Diff export_work(const std::string& name, const std::filesystem::path& folder) const;
  void stop(const std::string& name, const StopOptions& options = {}) const;

  /// These two change the policy of a sandbox, and return once the change holds. Each host is `HOST[:PORT]`,
  /// where HOST is as in a policy. The latest change for a host wins, and a denial also ends the connections
  /// that are open.
  void allow(const std::string& name, const std::vector<std::string>& hosts,
             const AllowOptions& options = {}) const;
  void deny(const std::string& name, const std::vector<std::string>& hosts) const;

  /// The log of the latest sandbox of that name that ran under a policy. It outlasts the sandbox.
  [[nodiscard]] std::vector<AuditEntry> audit(const std::string& name,
                                              const AuditOptions& options = {}) const;
  void read_audit(const std::string& name, const AuditHandler& handler,
                  const AuditOptions& options = {}) const;
  /// What the `sandboxctl` program does in the background for a sandbox under a policy, until that ends.
  void serve_gateway(const std::string& instance, const std::function<void()>& on_ready) const;

  /// Finds the agent's login and program, and starts or resumes a sandbox for it.
  [[nodiscard]] AgentRun start_agent(const AgentOptions& options, const std::stop_token& stop = {}) const;
  [[nodiscard]] EarlierRun find_earlier_run(const AgentOptions& options) const;

  /// Runs a job to its end. What goes wrong in a trial is in its result. If this is interrupted, the same
  /// call resumes the job.
  JobResult evaluate(const EvalOptions& options) const;
  /// Reads the tasks as evaluate() would, and starts nothing. It needs no candidate.
  [[nodiscard]] std::vector<TaskCheck> check_tasks(const EvalOptions& options) const;
  /// Sets a task up once, for a caller that acts in it, forks it, grades it and resets it.
  [[nodiscard]] Episode open_task(const EpisodeOptions& options) const;
  /// Returns once it listens.
  [[nodiscard]] Bridge bridge(const BridgeOptions& options) const;

  struct Context;

 private:
  explicit Manager(std::shared_ptr<const Context> context) : context_(std::move(context)) {}

  std::shared_ptr<const Context> context_;
};

}  // namespace sandboxctl
