#include "group/group.h"

#include "base/alarm.h"
#include "base/random.h"
#include "base/text.h"
#include "lifecycle/group/link.h"

namespace sandboxctl::group {

Group::Group(std::shared_ptr<const Manager::Context> context, Group* joined)
    : context_(std::move(context)), owner_(joined != nullptr ? *joined : *this), id_(random_hex(8)) {}

void Group::limit_disk(std::uint64_t bytes, std::function<void(std::uint64_t)> on_excess) {
  disk_limit_ = bytes;
  if (!context_->backend->features().limits_disk)
    disk_.emplace(context_->backend, bytes, std::move(on_excess));
}

void Group::add(project::Service service, lifecycle::PlannedService plan, const backend::Image& image,
                ServiceStart start, const std::stop_token& stop) {
  auto& membership = start.group;
  membership.options = std::move(plan.options);
  membership.disk = disk_limit_;
  if (start.restorer != nullptr) plan.uploads.clear();
  membership.options.group = owner_.id_;
  if (const auto holder = plan.service.network_of; &owner_ != this || holder != containers_.size()) {
    membership.network_of = std::next(owner_.containers_.begin(), holder)->id();
    membership.options.hostname.clear();
  }
  const auto& made =
      containers_.emplace_back(context_, std::move(service), plan.service, image, std::move(start), stop);
  uploads_.push_back(std::move(plan.uploads));
  if (disk_) disk_->add(made);
}

// Each link needs its last container, which is a sidecar, so `main` can be stopped before the others.
void Group::configure() {
  std::vector<lifecycle::GroupService> services;
  Words ids;
  for (const auto& container : containers_) {
    services.push_back(container.command.service);
    ids.push_back(container.id());
  }
  if (&owner_ == this) links_ = lifecycle::link_services(*context_, services, ids, main().stop);
  for (std::size_t index = 0; auto& container : containers_) {
    if (owner_.containers_.size() > 1) container.server()->join_group(owner_.links_[index], container.stop);
    for (const auto& one : uploads_[index]) upload(*container.server(), one, {}, true, container.stop);
    ++index;
  }
}

void Group::launch() {
  std::vector<lifecycle::ServiceCommand*> commands;
  for (auto& container : containers_) commands.push_back(&container.command);
  start_commands(commands, main().stop);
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
    if (&container != &main()) container.command.require_no_failure(container.stop);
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
