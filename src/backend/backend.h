#pragma once

#include <memory>

#include <sandboxctl/doctor.h>

#include "backend/launch.h"

namespace sandboxctl::backend {

/// Callers decide by what a back end can do, and never by which one it is.
struct Features {
  /// The name is only for messages.
  std::string name{};
  bool mounts_host_files = false;
  /// A container that has ended keeps its root's files, and Backend::stop works.
  bool keeps_ended_files = false;
  /// Containers can share volumes and join one another's network, and can have a tmpfs with options.
  bool runs_on_one_host = false;
  bool limits_pids = false, limits_disk = false;
  /// The network is restricted by a policy that the back end may turn out not to enforce.
  bool uses_network_policy = false;
  /// A checkpoint's image needs no other image, and any number of them can follow one another.
  bool merges_layers = false;
  /// A volume can start from Volume::layers.
  bool shares_volume_layers = false;
  /// The back end enforces Launch::ttl, which nothing can put off.
  bool enforces_ttl = false;
};

/// This is what the engine reports of itself.
struct Info {
  std::string product{}, version{}, architecture{};
  /// Root in a container is the user who runs the engine, and all other ids are that user's subordinate ids.
  bool is_rootless = false;
  /// Every id in a container is a subordinate id.
  bool remaps_users = false;
  bool has_selinux = false;
  /// The size is in bytes. This and `cores` are zero if the engine spans several machines.
  std::uint64_t memory = 0;
  double cores = 0;
  /// The engine cannot enforce these among `cpus`, `memory` and `pids`.
  std::vector<std::string> missing_limits{};
  /// A commit may keep the image's files in a folder that an upload has replaced with another folder.
  bool misses_replaced_folders = false;
};

struct WantedImage {
  std::string reference{};
  /// These three have the meaning that they have in Spec.
  PullPolicy pull = PullPolicy::never;
  std::string platform{};
  Labels node_selector{};
};

/// Each link lists the indexes of two or more containers, or none.
using Links = std::vector<std::vector<unsigned>>;
using LinkAddresses = std::vector<std::vector<std::string>>;

/// Gives the addresses on the links that wire/group.h describes.
LinkAddresses addresses_on(const Links& links);

/// Says how to reach the server of a container.
struct ServerAddress {
  Route route = Route::tunnel;
  std::string token{};
  std::filesystem::path control_dir{};
  /// With the sandbox's folder, a tunnel follows it into the container that a rollback gives it.
  std::optional<state::SandboxFolder> folder{};
};

/// A back end runs the containers of sandboxes. It is safe to use from several threads, and its calls throw
/// EngineError unless they say otherwise. A call with a body here is one that only some back ends need.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // These four make no call to the engine.
  [[nodiscard]] virtual Features features() const = 0;
  [[nodiscard]] virtual std::string address() const = 0;
  /// Gives the engine's socket or store, if that is on this machine. Any other engine counts as remote.
  [[nodiscard]] virtual std::optional<std::filesystem::path> local_path() const { return std::nullopt; }
  /// Refuses what the back end cannot do, and changes what it must do in another way.
  [[nodiscard]] virtual Spec adapt(Spec spec) const = 0;

  virtual Info info() = 0;
  /// Fetches what every launch needs, so that a start can do so beside its other work.
  virtual void prefetch() {}
  /// Closes the idle connections.
  virtual void close_idle_connections() {}

  /// Gives null if the back end keeps no images of its own.
  virtual ImageStore* images() { return nullptr; }
  /// Gives what builds Dockerfiles for this back end.
  virtual Builder& builder() { return require_images("a build"); }
  /// Gives the store if it is ours to manage, and refuses otherwise.
  virtual ManagedImageStore& managed_images();
  /// Pulls as `wanted` says, and checks that our server can run in the image.
  virtual Image obtain_image(const WantedImage& wanted, const EventHandler& emit,
                             const std::stop_token& stop) = 0;

  /// Adds the image's command, user and other settings, if obtain_image could not know them.
  virtual Image with_settings(const Image& image, PullPolicy /*pull*/, const std::stop_token& /*stop*/) {
    return image;
  }

  /// Returns when the server is ready. If it throws, a container may be left, which the caller finds by name.
  /// Throws name_in_use, and mount_refused if a mount cannot be made.
  virtual Launched launch(const Launch& launch) = 0;
  /// Starts a container that has only our server and the launch's mounts, and does not wait for it. The back
  /// end picks the image. Gives the container's id.
  virtual std::string launch_reader(Launch launch, const EndedFiles& files) = 0;
  /// Makes a client, which dials at its first call.
  virtual std::shared_ptr<client::Client> connect(const Container& container,
                                                  const ServerAddress& address) = 0;
  /// Restores what a restart of the container has dropped. It comes before any use of an attached sandbox.
  virtual void reattach(const Container& /*container*/, const Spec& /*spec*/, client::Client& /*client*/,
                        const EventHandler& /*emit*/) {}
  /// Lets the running containers on each link reach one another. Gives their addresses, in the order of
  /// `links`. A link lasts as long as its last member.
  virtual LinkAddresses link_containers(const std::vector<std::string>& ids, const Links& links,
                                        const EventHandler& emit, const std::stop_token& stop);

  /// Takes an id or a whole name.
  virtual std::optional<Container> find(const std::string& container) = 0;
  /// A label is `KEY` or `KEY=VALUE`.
  virtual std::vector<Container> list(const std::string& with_label) = 0;
  virtual std::string logs(const std::string& id) = 0;
  /// Gives the reason why a container is lost, where the back end has one.
  virtual std::string explain_end(const std::string& /*id*/) { return {}; }
  /// Says of a container whose server has stopped answering whether its own processes may be the cause.
  virtual bool may_have_ended_itself(const std::string& id);
  /// Gives the size of what a container has written outside its mounts. Only a back end without
  /// Features::limits_disk is asked.
  virtual std::uint64_t written_bytes(const std::string& id);

  /// Throws name_in_use.
  virtual void rename(const std::string& id, const std::string& name) = 0;
  /// Ends a container and keeps its files. This needs Features::keeps_ended_files.
  virtual void stop(const std::string& id);
  /// Kills a container, and removes it with its unnamed volumes. One that is gone already is no error.
  virtual void remove(const std::string& id) = 0;
  /// Removes a container and a folder that it has written in. Its name and ports are free on return. The rest
  /// may go on in another process, which holds a shared flock() on the folder's parent.
  virtual void discard(const std::string& id, const std::filesystem::path& leftovers,
                       const EventHandler& emit);
  void remove_named(const std::string& name);
  /// Removes the ended containers that had `auto_remove`, and what failed launches left. Gives their names.
  virtual std::vector<std::string> collect_garbage(bool /*dry_run*/) { return {}; }
  /// Empties a folder of the host in which root of a container has written. This needs
  /// Features::mounts_host_files.
  virtual void empty_as_root(const std::filesystem::path& folder, const EventHandler& emit);

  /// Gives those of the `wanted` volumes that the back end can keep after the container has gone.
  virtual VolumeNames select_volumes(const Spec& /*spec*/, VolumeNames wanted) { return wanted; }
  virtual bool has_volume(const std::string& name) = 0;
  /// Gives false for a volume that is still in use. One that is gone already is no error.
  virtual bool remove_volume(const std::string& name) = 0;

  /// Describes the caller's access. Throws engine_permission_denied if any is missing.
  virtual std::string check_permissions() = 0;
  /// Gives the findings of `doctor` that only this back end has.
  virtual std::vector<Finding> diagnose() { return {}; }

  /// Throws `unsupported`, with `instead` as the hint.
  [[noreturn]] void refuse(const std::string& what, const std::string& instead) const;
  /// Gives the image store, and refuses `what` if there is none.
  ImageStore& require_images(const std::string& what, const std::string& instead = {});
  /// Removes an image and keeps its parents. With no store there is nothing to remove.
  void release_image(const std::string& image);
};

/// Throws `unsupported` for a spec that has a setting which only Kubernetes knows.
void refuse_settings_of_clusters(const Spec& spec);

/// Throws image_not_found unless `image` is there and is for `architecture`, which may be empty.
/// `how_to_fetch` is the command that would get it.
Image require_image(std::optional<Image> image, const std::string& reference, const std::string& architecture,
                    const std::string& how_to_fetch);

/// Picks the back end for ManagerOptions::engine, without contacting it yet.
std::shared_ptr<Backend> make_backend(const std::string& url, std::chrono::milliseconds timeout,
                                      const state::StateFolder& state);

}  // namespace sandboxctl::backend
