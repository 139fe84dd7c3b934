#include "backend/kubernetes/pods.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/names.h"
#include "base/text.h"
#include "base/utc.h"
#include "spec/privileges.h"
#include "spec/toleration.h"
#include "wire/config.h"

namespace sandboxctl::backend::kubernetes {
namespace {

/// All of the container's labels, as JSON, since most are too long for a pod's or have the wrong letters.
constexpr auto labels_annotation = "sandboxctl.labels";
constexpr auto transient_annotation = "sandboxctl.goes-when-it-ends";

bool fits_label_key(std::string_view key) {
  const auto parts = split(key, '/');
  if (parts.size() > 2 || parts.back().empty() || !fits_label(parts.back())) return false;
  return parts.size() == 1 || std::ranges::all_of(split(parts.front(), '.'), [](std::string_view part) {
           return !part.empty() && fits_label(part) && !contains(part, "_") && part == lower_case(part);
         });
}

Json metadata_for(const ContainerRequest& request, const std::string& name) {
  auto labels = request.labels;
  std::erase_if(labels,
                [](const auto& one) { return !fits_label_key(one.first) || !fits_label(one.second); });
  labels[pod_label] = name;
  return {{"name", name},
          {"labels", labels},
          {"annotations",
           {{name_annotation, request.name},
            {labels_annotation, wire::dump(request.labels)},
            {transient_annotation, request.auto_remove ? "true" : "false"},
            // Its files would not come along to another node.
            {"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"},
            {"karpenter.sh/do-not-disrupt", "true"}}}};
}

// They are named one by one, since the runtimes' defaults differ.
Json security_for(const ContainerRequest& request) {
  std::set<std::string> capabilities;
  for (const auto name : spec::capabilities_by_number()) {
    if (spec::is_usual_capability(name)) capabilities.emplace(name);
  }
  capabilities.insert(request.cap_add.begin(), request.cap_add.end());
  return {{"runAsUser", 0},
          {"runAsGroup", 0},
          {"allowPrivilegeEscalation", request.allows_setuid},
          {"capabilities", {{"drop", {"ALL"}}, {"add", capabilities}}},
          {"seccompProfile", {{"type", "RuntimeDefault"}}}};
}

// A limit is also what the scheduler sets aside, except for the disk, of which most sandboxes use little.
Json resources_for(const ContainerRequest& request, const PodOptions& options) {
  auto resources = Json::object();
  if (request.cpus) resources["limits"]["cpu"] = std::to_string(std::lround(*request.cpus * 1000)) + "m";
  if (request.memory) resources["limits"]["memory"] = std::to_string(*request.memory);
  if (options.disk) {
    resources["limits"]["ephemeral-storage"] = std::to_string(*options.disk);
    resources["requests"]["ephemeral-storage"] = "0";
  }
  return resources;
}

// The kubelet would expand $(NAME).
std::string literal(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped.append(letter == '$' ? 2 : 1, letter);
  return escaped;
}

Json container_for(const ContainerRequest& request, const PodOptions& options) {
  std::vector<std::string> command{loader_path, "await", std::to_string(options.upload_timeout.count())};
  std::ranges::transform(request.entrypoint, std::back_inserter(command), literal);
  Json container{{"name", container_in_pod},
                 {"image", request.image},
                 {"imagePullPolicy", names<PullPolicy>("IfNotPresent", "Always", "Never").of(options.pull)},
                 {"command", command},
                 {"securityContext", security_for(request)},
                 {"resources", resources_for(request, options)},
                 // It is a file of the node's, which anyone who can reach it may write.
                 {"terminationMessagePath", std::string{wire::private_folder} + "/termination-log"}};
  for (const auto& [name, value] : request.env)
    container["env"].push_back({{"name", name}, {"value", literal(value)}});
  return container;
}

Json toleration_for(std::string_view text) {
  const auto [key, value, effect] = spec::parse_toleration(text);
  return {{"key", key},
          {"operator", value ? "Equal" : "Exists"},
          {"value", value.value_or("")},
          {"effect", effect}};
}

std::string reason_in(Fields& fields) {
  const auto message = fields.text("message").substr(0, 2000);
  return printable(fields.text("reason") + (message.empty() ? "" : ": " + std::string{trim(message)}));
}

void read_container_state(Fields state, Pod& pod) {
  auto waiting = state.object("waiting");
  const auto reason = waiting.text("reason");
  // The kubelet's own limit on pulls passes.
  if (!reason.empty() && reason != "ContainerCreating" && reason != "PodInitializing" &&
      !contains(waiting.text("message"), "QPS exceeded"))
    pod.obstacle = reason_in(waiting);
  if (state.has("running")) pod.container.state = ContainerState::running;
  if (!state.has("terminated")) return;
  auto end = state.object("terminated");
  pod.container.state = ContainerState::exited;
  pod.end_reason = "its container ended with status " + std::to_string(end.integer("exitCode", INT64_MIN)) +
                   ", " + reason_in(end);
  // A kubelet reports a container that it has lost track of, as after a reboot, with such a reason.
  pod.has_ended_itself = !end.text("reason").ends_with("Unknown");
}

// What comes later here says more.
void read_status(Fields status, const std::string& node, Pod& pod) {
  pod.container.state = ContainerState::created;
  pod.is_known_to_node = status.has("startTime");
  for (auto& container : status.objects("containerStatuses")) {
    if (container.text("name") == container_in_pod) read_container_state(container.object("state"), pod);
  }
  pod.address = status.text("podIP");
  const auto phase = status.text("phase");
  if (phase == "Failed" || phase == "Succeeded") pod.container.state = ContainerState::exited;
  if (pod.is_being_deleted) pod.end_reason = "its pod was deleted";
  bool is_disrupted = pod.is_being_deleted;
  for (auto& condition : status.objects("conditions")) {
    const auto fact = condition.text("type") + "=" + condition.text("status");
    if (fact == "PodScheduled=False") pod.unschedulable = reason_in(condition);
    if (fact == "DisruptionTarget=True") {
      pod.end_reason = reason_in(condition);
      is_disrupted = true;
    }
    // The kubelet gives a reason of its own, and one that is silent gives none.
    const auto reason = condition.text("reason");
    if (fact == "Ready=False" && (reason.empty() || reason == "NodeNotReady") && pod.end_reason.empty())
      pod.end_reason = "its node " + printable(node) + " is not ready";
  }
  if (status.has("reason")) {
    pod.end_reason = reason_in(status);
    // An eviction that is no disruption is for the pod's own limit on disk.
    pod.has_ended_itself = status.text("reason") == "Evicted";
  }
  if (is_disrupted) pod.has_ended_itself = false;
  if (pod.container.state == ContainerState::exited && pod.end_reason.empty())
    pod.end_reason = "its pod has ended";
}

// Anyone who can make a pod can write an annotation.
Labels labels_in(const std::string& annotation) try {
  return Json::parse(annotation).get<Labels>();
} catch (const Json::exception&) {
  return {};
}

}  // namespace

bool fits_label(std::string_view text) {
  const auto is_alphanumeric = [](unsigned char letter) { return letter < 128 && std::isalnum(letter) != 0; };
  const auto is_allowed = [&](char letter) {
    return is_alphanumeric(letter) || contains("-_.", {&letter, 1});
  };
  return text.empty() || (text.size() <= 63 && is_alphanumeric(text.front()) &&
                          is_alphanumeric(text.back()) && std::ranges::all_of(text, is_allowed));
}

Pod read_pod(Fields object) {
  auto metadata = object.object("metadata");
  auto annotations = metadata.text_map("annotations");
  const auto node = object.object("spec").text("nodeName");
  Pod pod{.name = metadata.text("name"),
          .uid = metadata.text("uid"),
          .labels = metadata.text_map("labels"),
          .is_scheduled = !node.empty(),
          .is_being_deleted = metadata.has("deletionTimestamp")};
  pod.container = {.id = std::string{id_prefix} + pod.name,
                   .name = annotations[name_annotation],
                   .labels = labels_in(annotations[labels_annotation]),
                   .created = parse_utc(metadata.text("creationTimestamp")).value_or(0),
                   .auto_remove = annotations[transient_annotation] == "true"};
  read_status(object.object("status"), node, pod);
  return pod;
}

std::optional<Pod> get_pod(Api& api, const std::string& name) {
  const auto json = name.empty() ? std::nullopt : api.get("pods/" + wire::percent_encode(name));
  return json ? std::optional{read_pod({*json, fault_code})} : std::nullopt;
}

Json pod_for(const ContainerRequest& request, const PodOptions& options, const std::string& name,
             const std::string& loader) {
  Json spec{{"restartPolicy", "Never"},
            {"terminationGracePeriodSeconds", 1},
            {"automountServiceAccountToken", false},
            {"enableServiceLinks", false},
            {"nodeSelector", options.node_selector}};
  auto container = container_for(request, options);
  const auto mount = [&](const std::string& path, const char* kind, const Json& source) {
    const auto volume = "volume-" + std::to_string(spec["volumes"].size());
    spec["volumes"].push_back({{"name", volume}, {kind, source}});
    container["volumeMounts"].push_back({{"name", volume}, {"mountPath", path}});
  };
  mount(std::filesystem::path{loader_path}.parent_path(), "configMap",
        {{"name", loader}, {"defaultMode", 0500}});
  for (const auto& volume : request.volumes) {
    if (volume.name.empty()) {
      mount(volume.target, "emptyDir", Json::object());
    } else {
      mount(volume.target, "persistentVolumeClaim", {{"claimName", volume.name}});
      // The top of a new file system has a lost+found.
      container["volumeMounts"].back()["subPath"] = "work";
    }
  }
  if (request.shm_size)
    mount("/dev/shm", "emptyDir", {{"medium", "Memory"}, {"sizeLimit", std::to_string(*request.shm_size)}});
  spec["containers"].push_back(std::move(container));

  for (const auto& secret : options.pull_secrets) spec["imagePullSecrets"].push_back({{"name", secret}});
  for (const auto& text : options.tolerations) spec["tolerations"].push_back(toleration_for(text));
  if (!request.hostname.empty()) spec["hostname"] = request.hostname;
  if (!request.runtime.empty()) spec["runtimeClassName"] = request.runtime;
  if (options.deadline) spec["activeDeadlineSeconds"] = options.deadline->count();
  return {{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", metadata_for(request, name)}, {"spec", spec}};
}

Json part_of(const Pod& pod, const std::string& name) {
  Json metadata{{"name", name}, {"labels", {{pod_label, pod.name}}}};
  if (!pod.uid.empty()) {
    metadata["ownerReferences"].push_back(
        {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", pod.name}, {"uid", pod.uid}});
  }
  return metadata;
}

}  // namespace sandboxctl::backend::kubernetes
