#pragma once

#include "backend/exec_backend.h"
#include "backend/local/containers.h"
#include "backend/local/images/images.h"

namespace sandboxctl::backend::local {

/// Says whether an engine's address is `local` or `local://PATH`.
bool is_address(std::string_view address);

/// This back end needs no daemon. It keeps the images itself, and runs an OCI runtime for each container.
class LocalBackend final : public TunnelBackend {
 public:
  /// An empty address is `local`. The other two are for Docker or Podman, from which it may take an image.
  LocalBackend(const std::string& address, std::chrono::milliseconds timeout, state::StateFolder state);

  [[nodiscard]] Features features() const override;
  [[nodiscard]] std::string address() const override { return "local://" + store_.path().string(); }
  [[nodiscard]] std::optional<fs::path> local_path() const override { return store_.path(); }
  [[nodiscard]] Spec adapt(Spec spec) const override;
  Info info() override;
  void prefetch() override { store_.provide(); }

  ImageStore* images() override { return &images_; }
  ManagedImageStore& managed_images() override { return images_; }
  Image obtain_image(const WantedImage& wanted, const EventHandler& emit,
                     const std::stop_token& stop) override {
    return images_.obtain(wanted, emit, stop);
  }

  Launched launch(const Launch& launch) override;
  std::string launch_reader(Launch launch, const EndedFiles& files) override;
  LinkAddresses link_containers(const std::vector<std::string>& ids, const Links& links,
                                const EventHandler& emit, const std::stop_token& stop) override;
  UniqueFd open_stream(const std::string& id, const std::vector<std::string>& argv) override;

  std::optional<Container> find(const std::string& container) override;
  std::vector<Container> list(const std::string& with_label) override;
  std::string logs(const std::string& id) override { return containers_.logs(id); }
  std::uint64_t written_bytes(const std::string& id) override;
  void rename(const std::string& id, const std::string& name) override { containers_.rename(id, name); }
  void stop(const std::string& id) override { containers_.stop(id); }
  void remove(const std::string& id) override { containers_.remove(id); }
  void discard(const std::string& id, const fs::path& leftovers, const EventHandler& emit) override {
    if (!containers_.discard(id, leftovers)) Backend::discard(id, leftovers, emit);
  }
  std::vector<std::string> collect_garbage(bool dry_run) override {
    return containers_.collect_garbage(dry_run);
  }
  void empty_as_root(const fs::path& folder, const EventHandler& emit) override;
  bool has_volume(const std::string& name) override { return fs::exists(containers_.files_of_volume(name)); }
  bool remove_volume(const std::string& name) override { return containers_.remove_volume(name); }
  std::string check_permissions() override;
  std::vector<Finding> diagnose() override;

 private:
  Store store_;
  Containers containers_{store_};
  LocalImages images_;
};

}  // namespace sandboxctl::backend::local
