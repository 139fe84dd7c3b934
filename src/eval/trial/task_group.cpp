#include "eval/trial/task_group.h"

#include "backend/network_rules.h"
#include "lifecycle/group/link.h"
#include "net/network.h"
#include "wire/config.h"
#include "wire/limits.h"

namespace sandboxctl::eval {

Duration TrialContext::scaled(Duration timeout) const {
  return std::clamp(std::chrono::round<Duration>(timeout * timeout_multiplier), Duration{1},
                    wire::limits::timeout / 2);
}

Bundle TrialContext::bundle(const fs::path& folder) const {
  return {list_task_files(folder, task), context->state.path()};
}

TaskGroup::TaskGroup(const TrialContext& trial, const TaskEnvironment& environment, Options options)
    : Group(trial.context, options.beside),
      trial_(trial),
      environment_(environment),
      options_(std::move(options)),
      network_owner_(options_.beside != nullptr ? *options_.beside : *this),
      has_gateway_(trial.policy.has_policy() || environment.network_mode.kind == NetworkMode::Kind::listed ||
                   std::ranges::any_of(options_.network_modes, [&](const NetworkMode& other) {
                     return other != environment.network_mode;
                   })) {
  const auto timeout = trial.scaled(environment.start_timeout);
  const Alarm alarm{trial.stop, timeout};
  try {
    start(alarm.token());
  } catch (const std::exception&) {
    const Alarm time_for_logs{trial.stop, std::chrono::seconds{30}};
    set_stop(time_for_logs.token());
    if (options_.on_failure) options_.on_failure(*this);
    if (!alarm.has_timed_out()) throw;
    throw Failure{Fault::start_timeout, "the environment was not ready after " + format_duration(timeout)};
  }
  set_stop(trial.stop);
}

void TaskGroup::start(const std::stop_token& stop) {
  const bool is_beside = options_.beside != nullptr;
  if (const auto limit = lifecycle::lesser(environment_.storage, trial_.terms.quotas.disk))
    limit_disk(*limit, trial_.on_disk_excess);
  auto services = environment_.services;
  std::vector<backend::Image> images(services.size());
  std::ranges::transform(services, images.begin(), [&](const auto& one) { return image_for(one, stop); });
  if (auto& first = services.front();
      first.entrypoint.value_or(images.front().entrypoint).empty() && first.command == idle_command())
    first.command = Words{};
  auto plans = lifecycle::plan_group(services, images, {*trial_.context->backend});
  lifecycle::Group planned;
  for (const auto& plan : plans) planned.services.push_back(plan.service);
  if (options_.snapshot) leave_out_what_exists(plans.front());
  for (std::size_t index = 0; index < (is_beside ? 1 : services.size()); ++index) {
    auto how = start_of(services[index], plans[index].service);
    add(services[index], std::move(plans[index]), images[index], std::move(how), stop);
  }
  if (options_.snapshot) main().adopt_image();
  if (network_owner_.has_gateway_) {
    auto guest_policy = trial_.policy.guest_policy();
    lifecycle::bypass_proxy_for(guest_policy, planned.host_names());
    for (auto& container : containers()) container.server()->apply_policy(guest_policy, stop);
  }
  configure();
  const bool is_new = options_.checkpoint == nullptr;
  for (const auto* folder : {agent_logs, verifier_logs, artifact_logs}) {
    if (is_new) main().make_folder(folder);
  }
  if (!is_beside) set_network_mode(std::nullopt);
  if (options_.runs_entrypoint) launch();
  if (!environment_.files.empty() && !options_.snapshot && is_new)
    main().put_into(main().workdir, trial_.bundle(environment_.files).stream());
}

group::ServiceStart TaskGroup::start_of(const project::Service& service,
                                        const lifecycle::GroupService& planned) {
  group::ServiceStart how{spec_for(service, planned.is_online)};
  if (options_.checkpoint != nullptr) how.restorer = &options_.checkpoint->of_service(containers().size());
  if (!containers().empty()) return how;
  if (!options_.mounts.empty()) {
    how.spec.mounts = options_.mounts;
    how.spec.workdir = planned.workdir == wire::starting_folder ? "" : planned.workdir;
  }
  if (const auto& user = options_.outside_user) {
    how.spec.env = service.env;
    how.group.default_user = user->empty() ? planned.user : *user;
  }
  return how;
}

Spec TaskGroup::spec_for(const project::Service& service, bool is_online) {
  const auto& quotas = trial_.terms.quotas;
  const bool is_open =
      is_online && !network_owner_.has_gateway_ && environment_.network_mode.kind == NetworkMode::Kind::open;
  Spec spec{.image = service.image.reference.empty() ? lifecycle::built_repository : service.image.reference,
            .name = "trial-" + id() + "-" + std::to_string(containers().size()),
            .workdir = service.workdir,
            .labels = trial_.labels,
            .network = is_open ? trial_.terms.network : "none",
            .pull = trial_.terms.pull,
            .platform = service.image.platform,
            .runtime = trial_.terms.runtime,
            .cpus = quotas.cpus,
            .memory = quotas.memory,
            .pids = quotas.pids};
  lifecycle::limit_spec(spec, service, *trial_.context->backend);
  if (spec.network == "public")
    spec.allow_hosts = backend::resolve_allowed_hosts(trial_.terms.allow_hosts, trial_.terms.variables,
                                                      net::host_network().resolve);
  spec.labels["eval.service"] = service.name;
  // With no image store, the start includes the pull.
  if (trial_.context->backend->images() == nullptr)
    spec.start_timeout = trial_.scaled(environment_.start_timeout);
  return spec;
}

backend::Image TaskGroup::image_for(const project::Service& service, const std::stop_token& stop) {
  if (options_.snapshot && service.name == main_service) return *options_.snapshot;
  const auto& terms = trial_.terms;
  const auto image = trial_.images.obtain(*trial_.context, service.image,
                                          {.pull = terms.pull, .registry = terms.registry}, stop);
  return service.name == main_service ? image
                                      : trial_.context->backend->with_settings(image, terms.pull, stop);
}

// A snapshot has its copies already, and so do the volumes of the group that this one is beside. What the
// candidate left running there must not reach the verifier's own folders.
void TaskGroup::leave_out_what_exists(lifecycle::PlannedService& plan) const {
  const bool is_beside = options_.beside != nullptr;
  std::erase_if(plan.uploads, [&](const lifecycle::Upload& one) { return is_beside || !one.is_in_volume; });
  std::erase_if(plan.options.volumes, [&](const state::GroupVolume& volume) {
    return is_beside && std::ranges::any_of(Words{verifier_logs, "/tests"}, [&](const std::string& own) {
             return workspace::is_within(own, volume.target) || workspace::is_within(volume.target, own);
           });
  });
}

void TaskGroup::set_network_mode(const std::optional<NetworkMode>& network_mode) {
  network_owner_.open_gateway(network_mode.value_or(environment_.network_mode), options_.request_count);
}

void TaskGroup::open_gateway(const NetworkMode& network_mode, const fs::path& request_count) {
  if (!has_gateway_ && !options_.login) return;
  if (egress_ && network_mode == network_mode_ && request_count == request_count_) return;
  egress_.reset();
  auto rules = has_gateway_ ? trial_.policy.rules_for(network_mode) : policy::Rules{};
  if (!rules.inference) rules.inference = options_.login;
  auto& egress = egress_.emplace(trial_.policy, std::move(rules),
                                 Egress::Files{request_count, trial_.audit_file}, options_.model_observer);
  for (unsigned index = 0; auto& container : containers()) {
    const auto& service = container.command.service;
    if (index == 0 || (has_gateway_ && service.network_of == index && service.is_online))
      egress.serve(container.server(), container.stop);
    ++index;
  }
  network_mode_ = network_mode;
  request_count_ = request_count;
}

}  // namespace sandboxctl::eval
