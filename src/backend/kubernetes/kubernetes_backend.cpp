#include "backend/kubernetes/kubernetes_backend.h"

#include "backend/kubernetes/exec.h"
#include "backend/kubernetes/name_config_maps.h"
#include "backend/kubernetes/volume_claims.h"
#include "backend/kubernetes/watch.h"
#include "base/text.h"
#include "wire/output_buffer.h"

namespace sandboxctl::backend::kubernetes {
namespace {

struct Need {
  std::string group, resource, subresource, verbs;
};

// As docs/kubernetes-role.yaml grants them. A WebSocket is a GET, and newer servers also ask for `create`.
std::vector<Need> needs() {
  return {{"", "pods", "", "create get list watch patch delete"},
          {"", "pods", "exec", "create get"},
          {"", "pods", "log", "get"},
          {"", "configmaps", "", "create get list patch delete"},
          {"networking.k8s.io", "networkpolicies", "", "create list"}};
}

bool is_allowed(Api& api, const Need& need, std::string_view verb) {
  const Json attributes{{"namespace", api.access().name_space},
                        {"group", need.group},
                        {"resource", need.resource},
                        {"subresource", need.subresource},
                        {"verb", verb}};
  const auto reply = api.call({.method = "POST",
                               .target = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                               .body = wire::dump({{"spec", {{"resourceAttributes", attributes}}}})});
  const auto json = wire::parse_json(reply.body, fault_code);
  return Fields{json, fault_code}.object("status").flag("allowed");
}

}  // namespace

Info KubernetesBackend::info() {
  const std::scoped_lock lock{mutex_};
  if (version_.empty()) {
    const auto json = wire::parse_json(api_.call({.target = "/version"}).body, fault_code);
    version_ = printable(Fields{json, fault_code}.text("gitVersion"));
  }
  return {.product = "Kubernetes", .version = version_};
}

// A claim costs money and time, so work that is to be discarded gets none. Nor does a single file, since a
// claim would hide the image's own files in that folder.
VolumeNames KubernetesBackend::select_volumes(const Spec& spec, VolumeNames wanted) {
  std::erase_if(wanted, [&](const auto& one) {
    return std::ranges::count(spec.mounts, one.first, &Mount::guest) == 0;
  });
  return wanted.empty() || spec.discard_work || !can_claim_storage(api_) ? VolumeNames{} : wanted;
}

bool KubernetesBackend::has_volume(const std::string& name) { return has_volume_claim(api_, name); }

// The cluster keeps a claim until its last pod has gone.
bool KubernetesBackend::remove_volume(const std::string& name) {
  api_.remove("persistentvolumeclaims/" + name);
  return true;
}

// The name ConfigMap comes first, since a pod whose ConfigMap never came would wait for ever.
std::string KubernetesBackend::create(const ContainerRequest& request, const PodOptions& options) {
  make_volume_claims(api_, request);
  Pod pod{.name = new_pod_name(request.name)};
  const auto config_map = create_name_config_map(api_, request.name, pod, options.loader);
  try {
    const auto made = api_.create("pods", pod_for(request, options, pod.name, config_map));
    if (!made) fail(ErrorCode::engine_error, "another pod has the name " + pod.name, "try again");
    pod.uid = read_pod({*made, fault_code}).uid;
    api_.patch("configmaps/" + config_map, {{"metadata", part_of(pod, config_map)}});
    return std::string{id_prefix} + pod.name;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::engine_unreachable) undo_create(pod, config_map);
    throw;
  }
}

void KubernetesBackend::upload(const std::string& id, std::string_view tar) {
  const ExecRequest unpack{
      .argv = {loader_path, "unpack"}, .success_marker = "unpacked\n", .timeout = api_.timeout()};
  if (const auto outcome = run_in_pod(api_, pod_of(id), unpack, tar); outcome.exit_code != 0) {
    fail(ErrorCode::engine_error,
         "the pod did not take the files: " +
             (outcome.exit_code ? printable(trim(outcome.output)) : "no answer"),
         "use an image in which root can write /opt");
  }
}

void KubernetesBackend::rename(const std::string& id, const std::string& name) {
  create_name_config_map(api_, name, require_pod(id));
  api_.patch("pods/" + pod_of(id), {{"metadata", {{"annotations", {{name_annotation, name}}}}}});
}

// Never by force, or its NetworkPolicy could go while its processes still run. The kubelet ends those.
void KubernetesBackend::remove(const std::string& id) {
  if (id.starts_with(id_prefix)) api_.remove("pods/" + pod_of(id));
}

ExecOutcome KubernetesBackend::exec(const std::string& id, const ExecRequest& request) {
  auto loaded = request;
  loaded.argv.insert(loaded.argv.begin(), {loader_path, "run"});
  return run_in_pod(api_, pod_of(id), loaded);
}

UniqueFd KubernetesBackend::open_stream(const std::string& id, const std::vector<std::string>& argv) {
  return open_stream_in_pod(api_, pod_of(id), argv);
}

std::string KubernetesBackend::explain_end(const std::string& id) {
  return await_end_reason(api_, pod_of(id));
}

bool KubernetesBackend::may_have_ended_itself(const std::string& id) {
  const auto pod = get_pod(api_, pod_of(id));
  return pod && pod->has_ended_itself;
}

std::optional<Container> KubernetesBackend::find(const std::string& container) {
  const auto pod = container.starts_with(id_prefix) ? get_pod(api_, pod_of(container))
                                                    : find_by_name_config_map(api_, container);
  return pod && !pod->is_being_deleted ? std::optional{pod->container} : std::nullopt;
}

// A value that does not fit is on no pod's own labels, and can be matched only here.
std::vector<Container> KubernetesBackend::list(const std::string& with_label) {
  const auto equals = with_label.find('=');
  const auto value = equals != std::string::npos ? with_label.substr(equals + 1) : "";
  std::vector<Container> found;
  api_.for_each("pods", fits_label(value) ? with_label : pod_label, [&](Fields object) {
    auto pod = read_pod(std::move(object));
    const auto label = pod.container.labels.find(with_label.substr(0, equals));
    if (!pod.is_being_deleted && label != pod.container.labels.end() &&
        (value.empty() || label->second == value))
      found.push_back(std::move(pod.container));
  });
  return found;
}

std::string KubernetesBackend::logs(const std::string& id) {
  const auto pod = require_pod(id);
  wire::OutputBuffer output{0, 16 * MiB};
  const auto response =
      api_.send({.target = api_.path("pods/" + pod.name + "/log?container=" + container_in_pod),
                 .sink = [&](std::string_view bytes) { output.append(bytes); }});
  const auto trouble = pod.end_reason + pod.obstacle + pod.unschedulable;
  if (!response.ok() && trouble.empty()) fail_with(response);
  return output.slice(0) + (trouble.empty() ? "" : "the cluster says: " + trouble + "\n");
}

std::shared_ptr<client::Client> KubernetesBackend::connect(const Container& container,
                                                           const ServerAddress& address) {
  auto client = ExecBackend::connect(container, address);
  client->explain_silence_by([self = shared_from_this(), id = container.id] {
    const auto reason = self->explain_end(id);
    return client::Loss{reason, contains(reason, "OOMKilled")};
  });
  return client;
}

std::string KubernetesBackend::check_permissions() {
  std::vector<std::string> missing;
  for (const auto& need : needs()) {
    for (const auto verb : split(need.verbs, ' ')) {
      if (is_allowed(api_, need, verb)) continue;
      missing.push_back(std::string{verb} + " " + need.resource + (need.subresource.empty() ? "" : "/") +
                        need.subresource);
    }
  }
  if (missing.empty()) return "all that sandboxctl needs is granted";
  fail(ErrorCode::engine_permission_denied, "you may not " + join(missing, ", "),
       "have docs/kubernetes-role.yaml bound to you in this namespace");
}

std::vector<Finding> KubernetesBackend::diagnose() try {
  if (can_claim_storage(api_))
    return {{"storage", Verdict::ok, "a mount lies on a claim that outlasts its pod"}};
  return {{"storage", Verdict::warning,
           "no PersistentVolumeClaim can be made, so unapplied work ends with its pod",
           "give the cluster a default StorageClass, and yourself the claims of docs/kubernetes-role.yaml"}};
} catch (const Error& error) {
  return {{"storage", Verdict::warning, error.what(),
           *error.hint() != '\0' ? error.hint() : "read the engine's log"}};
}

std::vector<std::string> KubernetesBackend::collect_garbage(bool dry_run) {
  auto collected = collect_name_config_maps(api_, dry_run);
  for (const auto& container : list_ended()) {
    if (!dry_run) remove(container.id);
    collected.push_back(container.name);
  }
  return collected;
}

Pod KubernetesBackend::require_pod(const std::string& id) {
  if (auto pod = get_pod(api_, pod_of(id))) return std::move(*pod);
  fail(ErrorCode::sandbox_dead, id + " is gone", "start another sandbox");
}

std::vector<Container> KubernetesBackend::list_ended() {
  std::vector<Container> ended;
  api_.for_each("pods", pod_label, [&](Fields object) {
    auto pod = read_pod(std::move(object));
    if (!pod.is_being_deleted && pod.container.state == ContainerState::exited && pod.container.auto_remove)
      ended.push_back(std::move(pod.container));
  });
  return ended;
}

void KubernetesBackend::undo_create(const Pod& pod, const std::string& config_map) try {
  api_.remove("configmaps/" + config_map);
  api_.remove("pods/" + pod.name);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error says more, and gc finds these
}

}  // namespace sandboxctl::backend::kubernetes
