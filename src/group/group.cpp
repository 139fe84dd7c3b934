#include "group/group.h"

#include "base/alarm.h"
#include "base/random.h"
#include "base/sha256.h"
#include "base/text.h"

namespace sandboxctl::group {
namespace {

// As `docker compose up --wait` does, this also waits for the health of one that need only have started.
void await(ServiceContainer& container, Dependency::Until until) {
  while (until == Dependency::Until::completed && !container.end()) {
    pause_for(Duration{20}, container.stop);
    throw_if_cancelled(container.stop);
  }
  const auto ended = container.end();
  if (ended && !ended->ok()) container.fail_as_ended(*ended);
  if (!ended) container.await_own_health();
}

}  // namespace

Group::Group(std::shared_ptr<const Manager::Context> context, Group* joined)
    : context_(std::move(context)), owner_(joined != nullptr ? *joined : *this), id_(random_hex(8)) {}

// The containers that joined a network go before the one that has it.
Group::~Group() {
  disk_.reset();
  while (!containers_.empty()) containers_.pop_back();
}

void Group::limit_disk(std::uint64_t bytes, std::function<void(std::uint64_t)> on_excess) {
  disk_limit_ = bytes;
  if (!context_->backend->features().limits_disk)
    disk_.emplace(context_->backend, bytes, std::move(on_excess));
}

void Group::add(Service service, const backend::Image& image, const Spec& spec, const std::stop_token& stop) {
  lifecycle::GroupMembership membership{.network_of = owner_.containers_.empty() ? "" : owner_.main().id(),
                                        .volumes = service.volumes,
                                        .disk = disk_limit_};
  for (auto& volume : membership.volumes)
    volume.name = "sandboxctl-" + owner_.id_ + "-" + sha256_hex(volume.name).substr(0, 8);
  const auto& made =
      containers_.emplace_back(context_, std::move(service), image, spec, std::move(membership), stop);
  if (disk_) disk_->add(made);
}

void Group::configure(const Words& names) {
  // The engine may have mounted /etc/hosts, so that file cannot be replaced.
  const Words add_names{"sh", "-c", "echo \"127.0.0.1 $*\" >>/etc/hosts", "sh", join(names, " ")};
  for (auto& container : containers_) {
    if (names.size() > 1 && !container.run(add_names, {.user = "0"}).ok())
      fail(ErrorCode::start_failed, "cannot name the services in /etc/hosts");
    for (const auto& folder : container.service.folders)
      container.run({"mkdir", "-p", "--", folder}, {.user = "0"});
  }
}

void Group::launch() {
  Words launched;
  for (auto& container : containers_) launch(container, launched);
  for (auto& container : containers_) await(container, Dependency::Until::started);
}

void Group::launch(ServiceContainer& container, Words& launched) {
  if (std::ranges::count(launched, container.service.name) > 0) return;
  for (const auto& dependency : container.service.depends_on) {
    if (&owner_ != this) break;
    auto& needed = service(dependency.service);
    launch(needed, launched);
    if (dependency.until != Dependency::Until::started) await(needed, dependency.until);
  }
  container.launch();
  launched.push_back(container.service.name);
}

ServiceContainer& Group::service(const std::string& name) {
  const auto found =
      std::ranges::find(containers_, name, [](const ServiceContainer& one) { return one.service.name; });
  if (found == containers_.end())
    fail(ErrorCode::invalid_argument, "the task has no service " + in_quotes(name));
  return *found;
}

void Group::require_sidecars() {
  for (auto& container : containers_) {
    if (&container == &main()) continue;
    if (const auto ended = container.end(); ended && !ended->ok()) container.fail_as_ended(*ended);
  }
}

void Group::check_disk(const std::stop_token& stop) {
  if (disk_) disk_->check(stop);
  throw_if_cancelled(stop);
}

void Group::set_stop(const std::stop_token& stop) {
  for (auto& container : containers_) container.stop = stop;
}

}  // namespace sandboxctl::group
