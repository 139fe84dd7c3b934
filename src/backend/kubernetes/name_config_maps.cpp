#include "backend/kubernetes/name_config_maps.h"

#include <algorithm>
#include <ctime>

#include "base/random.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/utc.h"

namespace sandboxctl::backend::kubernetes {
namespace {

// Until then its maker may be about to make the pod.
constexpr std::int64_t seconds_to_make_a_pod = 300;

struct NameConfigMap {
  std::string name, uid, pod;
  bool is_owned;
  std::int64_t created;

  [[nodiscard]] bool may_await_pod() const {
    return !is_owned && std::time(nullptr) < created + seconds_to_make_a_pod;
  }
};

NameConfigMap read_name_config_map(Fields object) {
  auto metadata = object.object("metadata");
  return {metadata.text("name"), metadata.text("uid"), metadata.text_map("labels")[pod_label],
          metadata.has("ownerReferences"), parse_utc(metadata.text("creationTimestamp")).value_or(0)};
}

std::string with_allowed_letters(const std::string& name) {
  auto plain = lower_case(name);
  std::ranges::replace_if(plain, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  return plain.erase(plain.find_last_not_of('-') + 1);
}

std::string name_config_map_for(const std::string& container_name) {
  const auto plain = with_allowed_letters(container_name);
  return plain == container_name ? plain : plain + "." + sha256_hex(container_name).substr(0, 12);
}

std::optional<NameConfigMap> get_name_config_map(Api& api, const std::string& container_name) {
  const auto json = api.get("configmaps/" + name_config_map_for(container_name));
  return json ? std::optional{read_name_config_map({*json, fault_code})} : std::nullopt;
}

// The cluster would remove it too, but only a while after the pod. Gives false if the name is in use.
bool take_down_if_stale(Api& api, const std::string& container_name) {
  const auto config_map = get_name_config_map(api, container_name);
  if (!config_map) return true;
  const auto pod = get_pod(api, config_map->pod);
  if (config_map->pod.empty() || (!pod && config_map->may_await_pod())) return false;
  if (pod && !pod->is_being_deleted && pod->container.name == container_name) {
    if (pod->container.state != ContainerState::exited || !pod->container.auto_remove) return false;
    api.remove("pods/" + pod->name);
  }
  api.remove("configmaps/" + config_map->name, config_map->uid);
  return true;
}

}  // namespace

std::string new_pod_name(const std::string& container_name) {
  return with_allowed_letters(container_name).substr(0, 52) + "-" + random_hex(5);
}

std::string create_name_config_map(Api& api, const std::string& container_name, const Pod& pod,
                                   std::string_view loader) {
  auto name = name_config_map_for(container_name);
  // A kubelet watches each ConfigMap that could change.
  Json config_map{
      {"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"metadata", part_of(pod, name)}, {"immutable", true}};
  if (!loader.empty()) config_map["binaryData"]["loader"] = to_base64(loader);
  if (api.create("configmaps", config_map) ||
      (take_down_if_stale(api, container_name) && api.create("configmaps", config_map)))
    return name;
  fail(ErrorCode::name_in_use, "the ConfigMap " + name + " holds the name");
}

std::optional<Pod> find_by_name_config_map(Api& api, const std::string& container_name) {
  const auto config_map = get_name_config_map(api, container_name);
  const auto pod = config_map ? get_pod(api, config_map->pod) : std::nullopt;
  return pod && pod->container.name == container_name ? pod : std::nullopt;
}

std::vector<std::string> collect_name_config_maps(Api& api, bool dry_run) {
  std::vector<std::string> collected;
  api.for_each("configmaps", pod_label, [&](Fields object) {
    const auto config_map = read_name_config_map(std::move(object));
    if (config_map.is_owned || config_map.may_await_pod() || get_pod(api, config_map.pod)) return;
    if (!dry_run) api.remove("configmaps/" + config_map.name, config_map.uid);
    collected.push_back("configmap/" + config_map.name);
  });
  return collected;
}

}  // namespace sandboxctl::backend::kubernetes
