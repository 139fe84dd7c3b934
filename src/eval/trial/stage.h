#pragma once

#include <list>

#include "eval/trial/alarm.h"
#include "eval/trial/container.h"
#include "eval/trial/disk_watch.h"
#include "eval/trial/egress.h"
#include "eval/trial/images.h"

namespace sandboxctl::eval {

/// What a stage is given by the trial or the shell that it serves. All of it must outlive the stage.
struct Venue {
  std::shared_ptr<const Manager::Host> host;
  const EvalTerms& terms;
  Border& border;
  Images& images;
  /// The folder of the task.
  fs::path task{};
  fs::path audit_file{};
  Labels labels{};
  double timeout_multiplier = 1;
  std::stop_token stop{};
  /// As for DiskWatch. It is to bring about `stop`.
  std::function<void(std::uint64_t)> on_disk_excess{};

  [[nodiscard]] Duration scaled(Duration timeout) const;
  /// One of the task's folders, ready for a container.
  [[nodiscard]] Bundle bundle(const fs::path& folder) const;
};

/// The containers of one setting, on one loopback, with their gateway. They are ready when it is made.
class Stage {
 public:
  struct Options {
    /// The network modes that its phases will ask for, beside the setting's.
    std::vector<Reach> reaches{};
    /// Counts its requests to the model.
    fs::path ledger{};
    /// In place of the setting's image for `main`.
    std::optional<engine::Image> snapshot{};
    /// Only `main` is started, on the loopback and with the volumes of this one.
    Stage* beside = nullptr;
    bool runs_entrypoint = true;
  };

  /// Throws Failure if it is not ready in time.
  Stage(const Venue& venue, const Setting& setting, Options options);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() { clear(); }

  Container& main() { return containers_.front(); }
  /// Throws UsageError if there is none of that name.
  Container& service(const std::string& name);
  std::list<Container>& containers() { return containers_; }

  /// With none, the setting's. Connections that were open under another are cut.
  void set_reach(const std::optional<Reach>& reach);
  /// Throws Failure if one has failed, as when two listen on one port.
  void require_sidecars();
  void check_disk();
  void set_stop(const std::stop_token& stop);

 private:
  void start(const std::stop_token& stop);
  [[nodiscard]] Spec spec_for(const Service& service) const;
  void add_container(Service service, const std::stop_token& stop);
  void furnish(Container& container);
  void launch(Container& container, Words& launched);
  void await(Container& container, Dependency::Until until);
  void open_gateway(const Reach& reach, const fs::path& ledger);
  void clear() noexcept;

  const Venue& venue_;
  const Setting& setting_;
  Options options_;
  /// This one, or the one that it is beside.
  Stage& hub_;
  std::string id_;
  bool has_gateway_;
  /// Those of `egress_`.
  Reach reach_;
  fs::path ledger_;
  std::list<Container> containers_;
  std::optional<Egress> egress_;
  std::optional<DiskWatch> disk_;
};

}  // namespace sandboxctl::eval
