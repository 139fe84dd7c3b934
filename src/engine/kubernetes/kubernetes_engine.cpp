#include "engine/kubernetes/kubernetes_engine.h"

#include "base/text.h"
#include "engine/kubernetes/exec.h"
#include "engine/kubernetes/nameplates.h"
#include "engine/kubernetes/network_policies.h"
#include "engine/kubernetes/watch.h"
#include "wire/output_buffer.h"

namespace sandboxctl::engine::kubernetes {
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

std::string pod_of(const std::string& id) { return id.substr(id_prefix.size()); }

[[noreturn]] void refuse(const std::string& what) {
  fail(ErrorCode::unsupported, "Kubernetes cannot " + what, "use Docker or Podman for that");
}

class KubernetesEngine final : public Engine, public Cluster {
 public:
  KubernetesEngine(Access access, std::chrono::milliseconds timeout) : api_(std::move(access), timeout) {}

  [[nodiscard]] std::string address() const override { return api_.address(); }
  [[nodiscard]] std::optional<std::filesystem::path> socket_path() const override { return std::nullopt; }
  Cluster* cluster() override { return this; }

  Traits traits() override {
    const std::scoped_lock lock{mutex_};
    if (version_.empty()) {
      const auto json = wire::parse_json(api_.call({.target = "/version"}).body, blame);
      version_ = printable(Fields{json, blame}.text("gitVersion"));
    }
    return {.product = "Kubernetes", .version = version_};
  }

  // Images are each node's own business.
  std::optional<Image> find_image(const std::string&) override { return std::nullopt; }
  std::vector<TaggedImage> list_images(const std::string&) override { return {}; }
  bool remove_image(const std::string&, Parents) override { return false; }
  [[nodiscard]] Environment proxy_variables() const override { return {}; }
  void pull(const PullRequest&) override { refuse("pull an image ahead of a pod"); }
  void make_empty_image(const std::string&) override { refuse("make an image"); }
  std::string build(const BuildRequest&) override { refuse("build an image"); }
  std::string commit(const std::string&, const CommitRequest&) override { refuse("take a snapshot"); }
  void upload_replacing(const std::string&, const Source&) override { refuse("take a snapshot"); }
  void halt(const std::string&) override { refuse("keep the files of a container that has ended"); }

  // A pod's volumes go with it, and its kubelet holds it to PodRequest::disk.
  void remove_volume(const std::string&) override {}
  std::uint64_t written_bytes(const std::string&) override { return 0; }

  // The nameplate comes first, since a pod whose ConfigMap never came would wait for ever.
  Created create(const ContainerRequest& request) override {
    Pod pod{.name = new_pod_name(request.name)};
    const auto plate = put_up_nameplate(api_, request.name, pod, request.pod.loader);
    try {
      const auto made = api_.create("pods", pod_for(request, pod.name, plate));
      if (!made) fail(ErrorCode::engine_error, "another pod has the name " + pod.name, "try again");
      pod.uid = read_pod({*made, blame}).uid;
      api_.patch("configmaps/" + plate, {{"metadata", part_of(pod, plate)}});
      return {std::string{id_prefix} + pod.name};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::engine_unreachable) undo_create(pod, plate);
      throw;
    }
  }

  void await_node(const std::string& id, std::chrono::milliseconds timeout, const EventHandler& tell,
                  const std::stop_token& stop) override {
    await_running(api_, pod_of(id), timeout, tell, stop);
  }

  void upload(const std::string& id, std::string_view tar) override {
    const ExecRequest unpack{
        .argv = {loader_path, "unpack"}, .last_words = "unpacked\n", .timeout = api_.timeout()};
    if (const auto outcome = run_in_pod(api_, pod_of(id), unpack, tar); outcome.exit_code != 0) {
      fail(ErrorCode::engine_error,
           "the pod did not take the files: " +
               (outcome.exit_code ? printable(trim(outcome.output)) : "no answer"),
           "use an image in which root can write /opt");
    }
  }

  void start(const std::string&) override { refuse("start a container again"); }

  void rename(const std::string& id, const std::string& name) override {
    put_up_nameplate(api_, name, require_pod(id));
    api_.patch("pods/" + pod_of(id), {{"metadata", {{"annotations", {{name_annotation, name}}}}}});
  }

  // Never by force, or its NetworkPolicy could go while its processes still run. The kubelet ends those.
  void remove(const std::string& id) override {
    if (id.starts_with(id_prefix)) api_.remove("pods/" + pod_of(id));
  }

  ExecOutcome exec(const std::string& id, const ExecRequest& request) override {
    auto loaded = request;
    loaded.argv.insert(loaded.argv.begin(), {loader_path, "run"});
    return run_in_pod(api_, pod_of(id), loaded);
  }

  UniqueFd open_stream(const std::string& id, const std::vector<std::string>& argv) override {
    return open_stream_in_pod(api_, pod_of(id), argv);
  }

  std::string explain_silence(const std::string& id) override { return await_fate(api_, pod_of(id)); }

  std::optional<Container> find(const std::string& container) override {
    const auto pod = container.starts_with(id_prefix) ? get_pod(api_, pod_of(container))
                                                      : find_by_nameplate(api_, container);
    return pod && !pod->is_being_deleted ? std::optional{pod->container} : std::nullopt;
  }

  // A value that does not fit is on no pod's own labels, and can be matched only here.
  std::vector<Container> list(const std::string& with_label) override {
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

  std::string logs(const std::string& id) override {
    const auto pod = require_pod(id);
    wire::OutputBuffer output{0, 16 * MiB};
    const auto response =
        api_.send({.target = api_.path("pods/" + pod.name + "/log?container=" + container_in_pod),
                   .sink = [&](std::string_view bytes) { output.append(bytes); }});
    const auto trouble = pod.fate + pod.obstacle + pod.unschedulable;
    if (!response.ok() && trouble.empty()) fail_with(response);
    return output.slice(0) + (trouble.empty() ? "" : "the cluster says: " + trouble + "\n");
  }

  std::vector<NetworkRule> network_rules(const std::string& id) override {
    return policies_for(api_, require_pod(id));
  }

  void deny_all_traffic(const std::string& id) override { make_deny_all_policy(api_, require_pod(id)); }

  std::vector<std::string> missing_permissions() override {
    std::vector<std::string> missing;
    for (const auto& need : needs()) {
      for (const auto verb : split(need.verbs, ' ')) {
        if (is_allowed(need, verb)) continue;
        missing.push_back(std::string{verb} + " " + need.resource + (need.subresource.empty() ? "" : "/") +
                          need.subresource);
      }
    }
    return missing;
  }

  std::vector<std::string> collect_garbage(bool dry_run) override {
    auto collected = collect_nameplates(api_, dry_run);
    for (const auto& container : list_ended()) {
      if (!dry_run) remove(container.id);
      collected.push_back(container.name);
    }
    return collected;
  }

 private:
  Pod require_pod(const std::string& id) {
    if (auto pod = get_pod(api_, pod_of(id))) return std::move(*pod);
    fail(ErrorCode::sandbox_dead, id + " is gone", "start another sandbox");
  }

  std::vector<Container> list_ended() {
    std::vector<Container> ended;
    api_.for_each("pods", pod_label, [&](Fields object) {
      auto pod = read_pod(std::move(object));
      if (!pod.is_being_deleted && pod.container.state == "exited" && pod.container.goes_when_it_ends)
        ended.push_back(std::move(pod.container));
    });
    return ended;
  }

  void undo_create(const Pod& pod, const std::string& plate) try {
    api_.remove("configmaps/" + plate);
    api_.remove("pods/" + pod.name);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error says more, and gc finds these
  }

  bool is_allowed(const Need& need, std::string_view verb) {
    const Json attributes{{"namespace", api_.access().name_space},
                          {"group", need.group},
                          {"resource", need.resource},
                          {"subresource", need.subresource},
                          {"verb", verb}};
    const auto reply = api_.call({.method = "POST",
                                  .target = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                  .body = wire::dump({{"spec", {{"resourceAttributes", attributes}}}})});
    const auto json = wire::parse_json(reply.body, blame);
    return Fields{json, blame}.object("status").flag("allowed");
  }

  Api api_;
  std::mutex mutex_;
  std::string version_;
};

}  // namespace

std::shared_ptr<Engine> make_engine(Access access, std::chrono::milliseconds timeout) {
  return std::make_shared<KubernetesEngine>(std::move(access), timeout);
}

}  // namespace sandboxctl::engine::kubernetes
