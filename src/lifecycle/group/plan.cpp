#include "lifecycle/group/plan.h"

#include "base/text.h"
#include "spec/privileges.h"

namespace sandboxctl::lifecycle {
namespace {

using project::Service;
using project::Words;

std::string restart_loop(const project::Restart& restart) {
  if (restart.when == project::Restart::When::always) return R"(while :; do "$@"; sleep 1; done)";
  const auto left = restart.maximum == 0 ? "-1" : std::to_string(restart.maximum);
  return "sandboxctl_left=" + left + R"(
    until "$@"; do
      sandboxctl_status=$?; [ $sandboxctl_left != 0 ] || exit $sandboxctl_status
      sandboxctl_left=$((sandboxctl_left - 1)); sleep 1
    done)";
}

// Compose drops the image's command along with its entrypoint.
Words command_of(const Service& service, const backend::Image& image) {
  auto argv = service.entrypoint.value_or(image.entrypoint);
  std::ranges::copy(service.command.value_or(service.entrypoint ? Words{} : image.command),
                    std::back_inserter(argv));
  if (!argv.empty() && service.restart.when != project::Restart::When::never)
    argv.insert(argv.begin(), {"/bin/sh", "-c", restart_loop(service.restart), "sh"});
  return argv;
}

backend::Healthcheck healthcheck_of(const project::HealthSettings& own,
                                    const backend::Healthcheck& of_image) {
  if (own.is_disabled) return {};
  return {own.argv.empty() ? of_image.argv : own.argv, own.interval.value_or(of_image.interval),
          own.timeout.value_or(of_image.timeout),      own.start_period.value_or(of_image.start_period),
          own.retries.value_or(of_image.retries),      own.start_interval.value_or(of_image.start_interval)};
}

std::uint64_t dropped_capabilities_of(const Service& service) {
  const auto names = [](const Words& list, std::string_view name) {
    return std::ranges::count(list, name) > 0;
  };
  std::uint64_t dropped = 0;
  for (unsigned number = 0; const auto name : spec::capabilities_by_number()) {
    if ((names(service.cap_drop, name) || names(service.cap_drop, "ALL")) && !names(service.cap_add, name))
      dropped |= std::uint64_t{1} << number;
    ++number;
  }
  return dropped;
}

PlannedService plan_command(const Service& service, const backend::Image& image) {
  const auto& workdir = service.workdir.empty() ? image.workdir : service.workdir;
  return {.service = {.name = service.name,
                      .argv = command_of(service, image),
                      .user = service.user.empty() ? image.user : service.user,
                      .workdir = workdir.empty() ? "/" : workdir,
                      .has_terminal = service.has_terminal,
                      .keeps_stdin = service.keeps_stdin,
                      .healthcheck = healthcheck_of(service.health, image.healthcheck),
                      .depends_on = service.depends_on},
          .options = {.dropped_capabilities = dropped_capabilities_of(service),
                      .forbids_new_privileges = service.forbids_new_privileges}};
}

// The reader has refused a circle.
const Service* owner_of_network(const std::vector<Service>& services, const Service* service) {
  if (service->network_of.empty()) return service;
  return owner_of_network(services, &*std::ranges::find(services, service->network_of, &Service::name));
}

void attach(PlannedService& plan, const Service& owner, Words& networks) {
  for (const auto& attachment : owner.networks) {
    if (std::ranges::count(networks, attachment.network) == 0) networks.push_back(attachment.network);
    auto& names =
        plan.service.networks
            .emplace_back(GroupService::Attachment{
                static_cast<unsigned>(std::ranges::find(networks, attachment.network) - networks.begin()),
                {owner.name}})
            .names;
    for (const auto* more : {&owner.aliases, &attachment.aliases})
      names.insert(names.end(), more->begin(), more->end());
    if (!owner.hostname.empty()) names.push_back(owner.hostname);
  }
  plan.service.ports = owner.ports;
  plan.options.hostname = owner.hostname;
}

// Of the services that share a namespace, the first one has it made. So the sandbox never joins another's,
// and its own server leads to the gateway.
void plan_networks(const std::vector<Service>& services, std::vector<PlannedService>& plans,
                   const PlanRules& rules) {
  std::map<std::string, unsigned> holders;
  Words networks;
  for (unsigned index = 0; index < services.size(); ++index) {
    const auto& owner = *owner_of_network(services, &services[index]);
    auto& service = plans[index].service;
    service.network_of = holders.emplace(owner.name, index).first->second;
    service.extra_hosts = owner.extra_hosts;
    service.links = owner.links;
    service.is_online =
        !owner.is_offline && (owner.networks.empty() ||
                              !std::ranges::all_of(owner.networks, &project::NetworkAttachment::is_internal));
    if (service.network_of == index) {
      attach(plans[index], owner, networks);
      continue;
    }
    if (!rules.backend.features().runs_on_one_host)
      rules.backend.refuse("network_mode: service:" + owner.name,
                           "remove it, and dial that service by its name");
    service.after.push_back(service.network_of);
    service.shares_ports = plans[service.network_of].service.shares_ports = true;
  }
}

}  // namespace

std::vector<PlannedService> plan_group(const std::vector<Service>& services,
                                       const std::vector<backend::Image>& images, const PlanRules& rules) {
  std::vector<PlannedService> plans(services.size());
  std::ranges::transform(services, images, plans.begin(), plan_command);
  for (const auto& plan : plans) {
    const auto& service = plan.service;
    if (service.argv.empty() && &plan != &plans.front())
      fail(ErrorCode::invalid_argument, "the service " + in_quotes(service.name) + " has no command",
           "give it a 'command'");
    for (const auto& needed : service.depends_on) {
      const auto other = std::ranges::find(plans, needed.service,
                                           [](const PlannedService& one) { return one.service.name; });
      if (needed.until != project::Dependency::Until::healthy || !other->service.healthcheck.argv.empty())
        continue;
      fail(ErrorCode::start_failed,
           in_quotes(service.name) + " waits for " + in_quotes(needed.service) +
               " to be healthy, and it has no health check",
           "give it a 'healthcheck', or wait for service_started");
    }
  }
  plan_networks(services, plans, rules);
  plan_mounts(services, plans, rules);
  return plans;
}

void limit_spec(Spec& spec, const Service& service, backend::Backend& backend) {
  spec.cpus = lesser(service.cpus, spec.cpus);
  // An engine refuses more cores than it has.
  if (spec.cpus) spec.cpus = lesser<double>(backend.info().cores, spec.cpus);
  spec.memory = lesser(service.memory, spec.memory);
  spec.pids = lesser<std::uint32_t>(service.pids, spec.pids).value_or(spec.pids);
  if (!spec.shm_size) spec.shm_size = service.shm_size;
}

}  // namespace sandboxctl::lifecycle
