#pragma once

#include <mutex>

#include "backend/exec_backend.h"
#include "backend/kubernetes/pods.h"
#include "backend/kubernetes/registry_builder.h"

namespace sandboxctl::backend::kubernetes {

/// This back end runs each sandbox as a pod. A cluster keeps no images of ours and sees none of the host's
/// files, and a pod that has ended has lost its own.
class KubernetesBackend final : public ExecBackend {
 public:
  KubernetesBackend(Access access, std::chrono::milliseconds timeout, state::StateFolder state)
      : api_(std::move(access), timeout), builder_({timeout, std::move(state)}) {}

  [[nodiscard]] Features features() const override {
    return {.name = "Kubernetes", .limits_disk = true, .uses_network_policy = true, .enforces_ttl = true};
  }
  [[nodiscard]] std::string address() const override { return api_.address(); }
  [[nodiscard]] Spec adapt(Spec spec) const override;
  Info info() override;
  void close_idle_connections() override { api_.close_idle_connections(); }

  Image obtain_image(const WantedImage& wanted, const EventHandler& emit,
                     const std::stop_token& stop) override;
  Builder& builder() override { return builder_; }
  Image with_settings(const Image& image, PullPolicy pull, const std::stop_token& stop) override {
    return builder_.with_settings(image, pull, stop);
  }
  Launched launch(const Launch& launch) override;
  std::string launch_reader(Launch launch, const EndedFiles& files) override;
  std::shared_ptr<client::Client> connect(const Container& container, const ServerAddress& address) override;
  LinkAddresses link_containers(const std::vector<std::string>& ids, const Links& links,
                                const EventHandler& emit, const std::stop_token& stop) override;

  std::optional<Container> find(const std::string& container) override;
  std::vector<Container> list(const std::string& with_label) override;
  std::string logs(const std::string& id) override;
  std::string explain_end(const std::string& id) override;
  bool may_have_ended_itself(const std::string& id) override;
  void rename(const std::string& id, const std::string& name) override;
  void remove(const std::string& id) override;
  std::vector<std::string> collect_garbage(bool dry_run) override;
  VolumeNames select_volumes(const Spec& spec, VolumeNames wanted) override;
  bool has_volume(const std::string& name) override;
  bool remove_volume(const std::string& name) override;
  std::string check_permissions() override;
  std::vector<Finding> diagnose() override;

  void upload(const std::string& id, std::string_view tar) override;
  ExecOutcome exec(const std::string& id, const ExecRequest& request) override;
  UniqueFd open_stream(const std::string& id, const std::vector<std::string>& argv) override;

  // The remaining methods are only for the code in this folder.
  Api& api() { return api_; }
  /// Throws sandbox_dead if the pod is gone.
  Pod require_pod(const std::string& id);

 private:
  /// Gives the container's id. Throws name_in_use.
  std::string create(const ContainerRequest& request, const PodOptions& options);
  void undo_create(const Pod& pod, const std::string& config_map);
  void install_and_restart(const Launch& launch, const Container& container, const std::string& config);
  std::vector<Container> list_ended();

  Api api_;
  RegistryBuilder builder_;
  std::mutex mutex_;
  std::string version_;
};

}  // namespace sandboxctl::backend::kubernetes
