#include "group/group.h"

#include "base/alarm.h"
#include "base/random.h"
#include "base/sha256.h"
#include "base/text.h"
#include "wire/group_network.h"

namespace sandboxctl::group {
namespace {

// The script takes the link's interface, the container's own address, and the lines for /etc/hosts. A service
// that listens on its host name must be on the link, so that name moves there. The engine may have mounted
// the file, so it cannot be replaced.
constexpr auto write_hosts = R"(
[ -e "/sys/class/net/$1" ] || { echo "its runtime does not show it the interface $1" >&2; exit 1; }
read -r host </proc/sys/kernel/hostname
kept=$(while read -r line; do echo "${line%[[:blank:]]$host}"; done </etc/hosts)
printf '%s\n%s%s %s\n' "$kept" "$3" "$2" "$host" >/etc/hosts)";

std::string address_of(std::size_t member) {
  Words parts;
  for (const auto part : wire::group_address(static_cast<std::uint8_t>(member)))
    parts.push_back(std::to_string(part));
  return join(parts, ".");
}

// As `docker compose up --wait` does, this also waits for the health of one that need only have started.
void await(ServiceContainer& container, Dependency::Until until) {
  if (until == Dependency::Until::healthy && !container.own_healthcheck()) {
    fail(ErrorCode::start_failed,
         "another service waits for " + in_quotes(container.service.name) +
             " to be healthy, and it has no health check",
         "give it a 'healthcheck', or wait for service_started");
  }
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

void Group::limit_disk(std::uint64_t bytes, std::function<void(std::uint64_t)> on_excess) {
  disk_limit_ = bytes;
  if (!context_->backend->features().limits_disk)
    disk_.emplace(context_->backend, bytes, std::move(on_excess));
}

void Group::add(Service service, const backend::Image& image, const Spec& spec, const std::stop_token& stop) {
  lifecycle::GroupMembership membership{.network_of = &owner_ == this ? "" : owner_.main().id(),
                                        .volumes = service.volumes,
                                        .disk = disk_limit_};
  for (auto& volume : membership.volumes)
    volume.name = "sandboxctl-" + owner_.id_ + "-" + sha256_hex(volume.name).substr(0, 8);
  const auto& made =
      containers_.emplace_back(context_, std::move(service), image, spec, std::move(membership), stop);
  if (disk_) disk_->add(made);
}

void Group::configure() {
  if (owner_.containers_.size() > 1) link();
  for (auto& container : containers_) {
    for (const auto& folder : container.service.folders)
      container.run({"mkdir", "-p", "--", folder}, {.user = "0"});
  }
}

// The link needs the last container, which is a sidecar, so `main` can be stopped before the others.
void Group::link() {
  Words ids;
  std::string lines;
  for (const auto& container : owner_.containers_) {
    const auto& service = container.service;
    lines += address_of(ids.size()) + " " + service.name + " " + join(service.aliases, " ") + "\n";
    ids.push_back(container.id());
  }
  if (&owner_ == this) context_->backend->link_containers(ids, context_->emit, main().stop);
  std::size_t member = 0;
  for (auto& container : containers_) {
    const auto result = container.run(
        {"sh", "-c", write_hosts, "sh", wire::group_interface, address_of(member++), lines}, {.user = "0"});
    if (!result.ok())
      fail(ErrorCode::start_failed, "cannot link the service " + in_quotes(container.service.name) +
                                        " to the others: " + printable(trim(result.text(Stream::err))));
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
