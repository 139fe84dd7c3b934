#pragma once

#include <mutex>

#include "backend/docker/api.h"
#include "backend/docker/formats.h"
#include "backend/exec_backend.h"

namespace sandboxctl::backend::docker {

/// The engine has refused to mount the control directory, which a launch can do without.
struct ControlDirRefused : UsageError {
  using UsageError::UsageError;
};

/// This back end speaks the Docker Engine API, to Docker or to Podman.
class DockerBackend final : public ExecBackend {
 public:
  DockerBackend(Endpoint its_endpoint, std::chrono::milliseconds timeout, state::StateFolder state);

  [[nodiscard]] Features features() const override;
  [[nodiscard]] std::string address() const override { return api_.transport().address; }
  [[nodiscard]] std::optional<std::filesystem::path> local_path() const override {
    return api_.transport().socket;
  }
  [[nodiscard]] Spec adapt(Spec spec) const override;
  Info info() override { return traits().info; }
  void prefetch() override { traits(); }
  void close_idle_connections() override { api_.close_idle_connections(); }

  ImageStore* images() override { return images_.get(); }
  Image obtain_image(const WantedImage& wanted, const EventHandler& emit,
                     const std::stop_token& stop) override;

  Launched launch(const Launch& launch) override;
  std::string launch_reader(Launch launch, const EndedFiles& files) override;
  void reattach(const Container& container, const Spec& spec, client::Client& client,
                const EventHandler& emit) override;
  LinkAddresses link_containers(const std::vector<std::string>& ids, const Links& links,
                                const EventHandler& emit, const std::stop_token& stop) override;

  std::optional<Container> find(const std::string& container) override;
  std::vector<Container> list(const std::string& with_label) override;
  std::string logs(const std::string& id) override;
  std::uint64_t written_bytes(const std::string& id) override;
  void rename(const std::string& id, const std::string& name) override;
  void stop(const std::string& id) override;
  void remove(const std::string& id) override;
  void empty_as_root(const std::filesystem::path& folder, const EventHandler& emit) override;
  bool has_volume(const std::string& name) override;
  bool remove_volume(const std::string& name) override;
  std::string check_permissions() override;
  std::vector<Finding> diagnose() override;

  void upload(const std::string& id, std::string_view tar) override;
  ExecOutcome exec(const std::string& id, const ExecRequest& request) override;
  UniqueFd open_stream(const std::string& id, const std::vector<std::string>& argv) override;

  // The remaining methods are only for the code in this folder.
  Api& api() { return api_; }
  [[nodiscard]] const state::StateFolder& state_folder() const { return state_; }
  Traits traits();
  /// Throws name_in_use. This and the next two throw mount_refused if the engine cannot make a mount.
  Created create(const ContainerRequest& asked);
  void start(const std::string& id);
  /// Unpacks a large archive at the container's root. A file in it may replace a folder.
  void upload_replacing(const std::string& id, const Source& tar);

  const Endpoint endpoint;

 private:
  void copy_between(const std::string& from, const std::string& to, const std::filesystem::path& path,
                    int spool);
  bool has_launcher(const std::string& id);
  std::string create_exec(const std::string& id, std::vector<std::string> argv, bool with_stdin);

  Api api_;
  state::StateFolder state_;
  std::unique_ptr<ImageStore> images_;
  std::mutex mutex_;
  Traits traits_;
  std::mutex launcher_mutex_;
  std::pair<std::string, bool> last_asked_;
};

}  // namespace sandboxctl::backend::docker
