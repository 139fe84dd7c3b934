#pragma once

#include <list>
#include <mutex>
#include <set>

#include "backend/backend.h"

namespace sandboxctl::test {

/// This back end only keeps lists, so that the lifecycle can be tested with no engine. No server ever
/// answers.
class MemoryBackend final : public backend::Backend {
 public:
  [[nodiscard]] backend::Features features() const override { return abilities; }
  [[nodiscard]] std::string address() const override { return own_address; }
  [[nodiscard]] Spec adapt(Spec spec) const override { return spec; }
  backend::Info info() override { return {.product = "memory"}; }
  std::string check_permissions() override { return "all are granted"; }

  backend::Image obtain_image(const backend::WantedImage& wanted, const EventHandler& emit,
                              const std::stop_token& stop) override;
  backend::Launched launch(const backend::Launch& launch) override;
  std::string launch_reader(backend::Launch launch, const backend::EndedFiles& files) override;
  std::shared_ptr<client::Client> connect(const backend::Container& container,
                                          const backend::ServerAddress& address) override;

  std::optional<backend::Container> find(const std::string& container) override;
  std::vector<backend::Container> list(const std::string& with_label) override;
  std::string logs(const std::string& /*id*/) override { return {}; }
  void rename(const std::string& id, const std::string& name) override;
  void remove(const std::string& id) override;
  bool has_volume(const std::string& name) override { return volumes.contains(name); }
  bool remove_volume(const std::string& name) override;

  backend::Features abilities{.name = "memory", .keeps_ended_files = true};
  std::string own_address = "memory://one";
  /// This runs once a launch has made its container, and may throw.
  std::function<void(const backend::Launch&)> after_create = [](const backend::Launch&) {};
  /// While this is set, each removal of a container fails.
  bool is_down = false;

  std::list<backend::Container> containers;
  std::set<std::string> volumes;
  /// These are from the last launch.
  backend::ContainerRequest last_request;
  wire::Config last_config;

 private:
  /// A start sweeps on a second thread.
  std::recursive_mutex mutex_;
  int launches_ = 0;
};

}  // namespace sandboxctl::test
