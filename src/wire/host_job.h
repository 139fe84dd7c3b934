#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The local engine needs a process of one thread, which can enter namespaces and be root in them. That is its
// *helper*: the static server, run on the host with a job.
namespace sandboxctl::wire {

/// The helper gets its encoded job, and any user namespace that it is to enter, as these descriptors.
inline constexpr int host_job_fd = 3, user_namespace_fd = 4;

// These files are in the folder of a container, which is also its OCI bundle.
/// The runtime writes the id of the container's first process here.
inline constexpr auto pid_file_name = "pid";
/// The helper then writes `PID IDENTITY` here, where the second is the process_identity().
inline constexpr auto process_file_name = "process";
/// In the helper's mount namespace, the network namespace that it made is mounted here.
inline constexpr auto network_file_name = "network";

struct OverlayMount {
  std::string target{};
  /// The top layer comes first.
  std::vector<std::string> lowers{};
  std::string upper{}, work{};
  /// These are the mount's other options, with commas between them.
  std::string options{};
};

/// Copies the folder `path` of the tree at `root`, if it has one, to `to`.
struct FolderCopy {
  std::string root{}, path{}, to{};
};

/// These are the arguments of layer::copy_changes. The stamps and the size are in files.
struct LayerDelta {
  std::string upper{}, to{}, earlier_stamps{};
  std::vector<std::string> merged{};
  std::string stamps{}, size{};
};

struct PublishedPort {
  std::uint16_t local = 0, guest = 0;
};

/// The helper does these steps, and passes over the empty ones. Its mounts are in a namespace of its
/// own, so none is ever seen on the host. It writes a failure to stderr, as the server encodes an error.
struct HostJob {
  bool enters_user_namespace = false;
  /// These files and folders are given to root.
  std::vector<std::string> given_to_root{};
  std::vector<OverlayMount> overlays{};
  /// The layer entries on stdin are written below this folder.
  std::string unpack_into{};
  std::vector<FolderCopy> copies{};
  LayerDelta delta{};
  /// The size of this tree is printed, in bytes.
  std::string measured{};
  /// The helper waits for this process to end, and then removes these cgroups.
  int awaited = 0;
  std::vector<std::string> removed_cgroups{};
  std::vector<std::string> removed{};
  /// These are a process of each member of a group, and the indexes of the members of each of its networks.
  /// They are linked as wire/group.h describes.
  std::vector<int> linked{};
  std::vector<std::vector<unsigned>> links{};

  /// The helper enters these cgroups of v1, and the runtime with it.
  std::vector<std::string> cgroups{};
  /// The runtime finds the cgroups read-only, and so leaves the container in the helper's.
  bool protects_cgroups = false;
  /// The runtime does not find the cgroup v2 tree of a host that otherwise has v1.
  bool hides_unified_cgroup = false;
  /// This command connects a new network namespace to the host's. It ends when the container does.
  std::vector<std::string> pasta{};
  /// These are the encoded NetworkRules for that namespace.
  std::string network_rules{};
  std::vector<PublishedPort> ports{};
  /// With no `bundle`, the helper becomes this command. Otherwise it runs the command, which must start a
  /// container and exit, with stdout as its stdout and stderr.
  std::vector<std::string> runtime{};
  std::string bundle{};
  /// If the runtime has left its compiled seccomp filter in the first file, that is copied to the second.
  std::string compiled_filter{}, cached_filter{};
  /// The helper waits for the container to end, and exits with its status.
  bool waits_for_container = false;
};

std::string encode(const HostJob& job);
HostJob decode_host_job(std::string_view text);

}  // namespace sandboxctl::wire
