#pragma once

#include "engine/engine.h"
#include "engine/kubernetes/api.h"

// A container of ours as a pod, and back.
namespace sandboxctl::engine::kubernetes {

inline constexpr auto container_in_pod = "sandbox";
inline constexpr auto loader_path = "/opt/sandboxctl/private/loader/loader";
/// On all that we make: the name of the pod that it is, or is for.
inline constexpr auto pod_label = "sandboxctl.pod";
inline constexpr auto name_annotation = "sandboxctl.name";
/// What a container's id starts with, so that kubectl takes it.
inline constexpr std::string_view id_prefix = "pod/";

struct Pod {
  std::string name{}, uid{};
  /// As the cluster's selectors see them.
  Labels labels{};
  Container container{};
  bool is_scheduled = false, is_known_to_node = false, is_being_deleted = false;
  /// Each is empty unless it is so: why no node takes it, why it will not start, and why it is out of reach.
  std::string unschedulable{}, obstacle{}, fate{};
};

Pod read_pod(Fields object);
std::optional<Pod> get_pod(Api& api, const std::string& name);

/// `loader` is the ConfigMap that holds it.
Json pod_for(const ContainerRequest& request, const std::string& name, const std::string& loader);
/// The metadata of what is made for a pod, and is to go with it if that has a uid.
Json part_of(const Pod& pod, const std::string& name);

/// Whether Kubernetes takes it for a label's value, or for the last part of a key.
bool fits_label(std::string_view text);

}  // namespace sandboxctl::engine::kubernetes
