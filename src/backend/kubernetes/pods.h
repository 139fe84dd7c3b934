#pragma once

#include "backend/backend.h"
#include "backend/kubernetes/api.h"

// These functions convert between our containers and Kubernetes pods.
namespace sandboxctl::backend::kubernetes {

inline constexpr auto container_in_pod = "sandbox";
inline constexpr auto loader_path = "/opt/sandboxctl/private/loader/loader";
/// Our pods, ConfigMaps and NetworkPolicies have this label. Its value is the name of the pod.
inline constexpr auto pod_label = "sandboxctl.pod";
inline constexpr auto name_annotation = "sandboxctl.name";
/// A container's id starts with this prefix, so that kubectl accepts the id.
inline constexpr std::string_view id_prefix = "pod/";

inline std::string pod_of(const std::string& container_id) { return container_id.substr(id_prefix.size()); }

/// These settings of a pod have no place in a ContainerRequest.
struct PodOptions {
  /// The loader holds the container until its first upload, for which it waits this long.
  std::string_view loader{};
  std::chrono::seconds upload_timeout{};
  /// These four have the meaning that they have in Spec.
  PullPolicy pull = PullPolicy::missing;
  std::vector<std::string> pull_secrets{};
  Labels node_selector{};
  std::vector<std::string> tolerations{};
  /// The cluster ends the pod after this long, or once it has written this many bytes.
  std::optional<std::chrono::seconds> deadline{};
  std::optional<std::uint64_t> disk{};
};

struct Pod {
  std::string name{}, uid{};
  /// These are the pod's own labels, which the cluster's selectors see.
  Labels labels{};
  Container container{};
  std::string address{};
  bool is_scheduled = false, is_known_to_node = false, is_being_deleted = false;
  /// It has exited or gone over its own limits, and neither the cluster nor its node has ended it.
  bool has_ended_itself = false;
  /// These say why no node takes the pod, why it cannot start, and why it has ended or is unreachable. Each
  /// is empty if it does not apply.
  std::string unschedulable{}, obstacle{}, end_reason{};
};

Pod read_pod(Fields object);
std::optional<Pod> get_pod(Api& api, const std::string& name);

/// `loader` names the ConfigMap that holds the loader program.
Json pod_for(const ContainerRequest& request, const PodOptions& options, const std::string& name,
             const std::string& loader);
/// Gives the metadata for an object that belongs to a pod. If the pod has a uid, the object is deleted with
/// it.
Json part_of(const Pod& pod, const std::string& name);

/// Says whether Kubernetes accepts `text` as a label's value, or as the last part of a label's key.
bool fits_label(std::string_view text);

}  // namespace sandboxctl::backend::kubernetes
