#include "lifecycle/group/sidecars.h"

#include <future>

#include "backend/labels.h"
#include "base/text.h"
#include "lifecycle/checkpoint/rollback.h"
#include "lifecycle/gateway/process.h"

namespace sandboxctl::lifecycle {
namespace {

std::optional<backend::Container> find_container_of(const Manager::Context& context, const Sidecar& sidecar) {
  const auto& id = sidecar.record.container_id;
  return id.empty() ? std::nullopt : context.backend->find(id);
}

// A rollback that was killed may have made a container which the record does not name.
void remove_sidecar(const Manager::Context& context, const Sidecar& sidecar) {
  for (const auto& container :
       context.backend->list(backend::instance_label + ("=" + sidecar.service.instance))) {
    if (is_ours(container)) context.backend->remove(container.id);
  }
  context.remove_remains(sidecar.service.instance);
}

}  // namespace

backend::Container Sidecar::container(const Manager::Context& context) const {
  if (auto found = find_container_of(context, *this)) return std::move(*found);
  fail(ErrorCode::sandbox_dead, "the container of the service " + in_quotes(service.name) + " is gone",
       "start another sandbox");
}

std::vector<Sidecar> sidecars_of(const Manager::Context& context, const state::SandboxFolder& folder) {
  const auto group = load_group(folder);
  std::vector<Sidecar> sidecars;
  for (std::size_t index = 1; group && index < group->services.size(); ++index) {
    const auto own = context.state.of(group->services[index].instance);
    sidecars.push_back({group->services[index], own, own.load().value_or(state::Record{})});
  }
  return sidecars;
}

std::vector<std::shared_ptr<client::Client>> connect_sidecars(const Manager::Context& context,
                                                              const state::SandboxFolder& folder) {
  std::vector<std::shared_ptr<client::Client>> clients;
  for (const auto& sidecar : sidecars_of(context, folder)) {
    if (const auto container = find_container_of(context, sidecar); container && container->is_running())
      clients.push_back(context.connect(*container, sidecar.record));
  }
  return clients;
}

void remove_sidecars(const Manager::Context& context, const state::SandboxFolder& folder) {
  const auto sidecars = sidecars_of(context, folder);
  if (sidecars.empty()) return;
  const auto quiet = context.without_events();
  std::vector<std::future<void>> removals(sidecars.size());
  std::ranges::transform(sidecars, removals.begin(), [&](const Sidecar& one) {
    return std::async(std::launch::async, remove_sidecar, std::cref(*quiet), std::cref(one));
  });
  for (auto& removal : removals) removal.get();
}

std::optional<Sidecar> find_service(const Manager::Context& context, const backend::Container& sandbox,
                                    const std::string& name) {
  const auto folder = context.folder_of(sandbox);
  await_rollback(context, folder);
  std::vector<std::string> names;
  for (const auto& service : load_group(folder).value_or(Group{}).services) names.push_back(service.name);
  if (!names.empty() && names.front() == name) return std::nullopt;
  for (auto& sidecar : sidecars_of(context, folder)) {
    if (sidecar.service.name == name) return std::move(sidecar);
  }
  fail(ErrorCode::not_found, "the sandbox has no service " + in_quotes(printable(name)),
       names.empty() ? "only one that was started with --compose has any"
                     : "name one of these: " + join(names, ", "));
}

std::unique_ptr<Sandbox::State> attach_service(const Sandbox::State& sandbox, const std::string& name) {
  const auto& context = sandbox.context;
  const auto sidecar = find_service(*context, sandbox.container, name);
  if (!sidecar)
    return std::make_unique<Sandbox::State>(context, sandbox.name, sandbox.container, sandbox.client);
  auto container = sidecar->container(*context);
  if (!container.is_running())
    fail(ErrorCode::sandbox_dead, "the service " + in_quotes(name) + " is not running",
         "see why with 'sandboxctl logs " + sandbox.name + " --service " + name + "'");
  auto client = context->connect(container, sidecar->record);
  await_rollbacks(context, sandbox.container, *client);
  if (GatewayFolder{context->folder_of(sandbox.container)}.has_plan())
    keep_gateway_alive(context, sandbox.container, *client);
  auto state =
      std::make_unique<Sandbox::State>(context, describe(container).name, container, std::move(client));
  state->default_user = sidecar->service.user;
  return state;
}

void describe_services(const Manager::Context& context, const backend::Container& sandbox,
                       SandboxInfo& info) {
  const auto folder = context.folder_of(sandbox);
  if (const auto group = load_group(folder)) info.service = group->services.front().name;
  for (const auto& sidecar : sidecars_of(context, folder)) {
    const auto container = find_container_of(context, sidecar);
    const auto state = container ? to_string(container->state) : "removed";
    info.services.push_back({sidecar.service.name, sidecar.record.spec.image,
                             std::string{state == "running" && info.state == "paused" ? "paused" : state},
                             sidecar.record.container_id, sidecar.service.ports});
  }
}

LockedSidecars::LockedSidecars(const LockedSandbox& leader) {
  if (leader.record.service.is_sidecar)
    fail(ErrorCode::unsupported, in_quotes(leader.name()) + " is a service of another sandbox",
         "ask that sandbox, which includes its services");
  for (const auto& sidecar : sidecars_of(leader.context, leader.folder))
    all.emplace_back(leader.context, sidecar.container(leader.context));
}

void LockedSidecars::freeze() {
  for (auto& sidecar : all) freezes.emplace_back(sidecar.client());
}

}  // namespace sandboxctl::lifecycle
