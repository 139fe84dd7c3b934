#pragma once

#include <list>

#include "group/disk_watch.h"
#include "group/service_container.h"

namespace sandboxctl::group {

/// A group is a set of services that share their networks and their named volumes. Its containers start idle,
/// and their commands are launched afterwards, so that a caller can configure them between the two.
class Group {
 public:
  /// With `joined`, the services get that group's volumes and the network namespace of its `main`, and their
  /// dependencies count as met.
  explicit Group(std::shared_ptr<const Manager::Context> context, Group* joined = nullptr);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  [[nodiscard]] const std::string& id() const { return id_; }

  /// This comes before the first `add`. `on_excess` is called on any thread, unless the back end enforces the
  /// limit.
  void limit_disk(std::uint64_t bytes, std::function<void(std::uint64_t)> on_excess);
  /// The first service is `main`. This fills in the rest of ServiceStart::group.
  void add(project::Service service, lifecycle::PlannedService plan, const backend::Image& image,
           ServiceStart start, const std::stop_token& stop);
  /// Gives each service its address, its files and the names of the others. This comes after the last `add`.
  void configure();
  /// Launches the services in the order of their dependencies, and waits until each is healthy.
  void launch();

  ServiceContainer& main() { return containers_.front(); }
  /// Throws UsageError if there is no service of that name.
  ServiceContainer& service(const std::string& name);
  std::list<ServiceContainer>& containers() { return containers_; }

  /// Throws start_failed if a sidecar has failed.
  void require_sidecars();
  /// Measures the disk now, rather than within a second.
  void check_disk(const std::stop_token& stop);
  void set_stop(const std::stop_token& stop);

 private:
  std::shared_ptr<const Manager::Context> context_;
  /// This group owns the network and the volumes. It is either this one or the joined one.
  Group& owner_;
  std::string id_;
  std::optional<std::uint64_t> disk_limit_;
  std::list<ServiceContainer> containers_;
  std::vector<std::vector<lifecycle::Upload>> uploads_;
  /// A joined group is told what this says of `main`.
  std::vector<wire::GroupSettings> links_;
  /// This comes after the containers, since it uses them until its end.
  std::optional<DiskWatch> disk_;
};

}  // namespace sandboxctl::group
