#include "eval/trial/task_group.h"

#include "backend/network_rules.h"
#include "net/network.h"
#include "wire/limits.h"

namespace sandboxctl::eval {
namespace {

template <typename Amount>
std::optional<Amount> lesser(const std::optional<Amount>& asked, const std::optional<Amount>& ceiling) {
  if (!asked || *asked == Amount{}) return ceiling;
  return ceiling ? std::min(*asked, *ceiling) : asked;
}

Words names_in(const TaskEnvironment& environment) {
  Words names;
  for (const auto& service : environment.services) {
    names.push_back(service.name);
    std::ranges::copy(service.aliases, std::back_inserter(names));
  }
  return names;
}

}  // namespace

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
  if (const auto limit = lesser(environment_.storage, trial_.terms.quotas.disk))
    limit_disk(*limit, trial_.on_disk_excess);
  for (const auto& one : std::span{environment_.services}.first(is_beside ? 1 : environment_.services.size()))
    add_service(one, stop);
  if (options_.snapshot) main().adopt_image();
  if (network_owner_.has_gateway_) {
    for (auto& container : containers())
      container.server()->apply_policy(trial_.policy.guest_policy(names_in(environment_)), stop);
  }
  configure();
  for (const auto* folder : {agent_logs, verifier_logs, artifact_logs}) main().make_folder(folder);
  if (!is_beside) set_network_mode(std::nullopt);
  if (options_.runs_entrypoint) launch();
  if (!environment_.files.empty() && !options_.snapshot)
    main().put_into(main().workdir, trial_.bundle(environment_.files).stream());
}

Spec TaskGroup::spec_for(const group::Service& service) {
  const auto& quotas = trial_.terms.quotas;
  const bool is_open =
      !network_owner_.has_gateway_ && environment_.network_mode.kind == NetworkMode::Kind::open;
  Spec spec{.image = service.image.reference.empty() ? lifecycle::built_repository : service.image.reference,
            .name = "trial-" + id() + "-" + std::to_string(containers().size()),
            .workdir = service.workdir,
            .labels = trial_.labels,
            .network = is_open ? trial_.terms.network : "none",
            .pull = trial_.terms.pull,
            .runtime = trial_.terms.runtime,
            .cpus = lesser(service.cpus, quotas.cpus),
            .memory = lesser(service.memory, quotas.memory),
            .pids = quotas.pids,
            .shm_size = service.shm_size};
  if (spec.network == "public")
    spec.allow_hosts = backend::resolve_allowed_hosts(trial_.terms.allow_hosts, trial_.terms.variables,
                                                      net::host_network().resolve);
  spec.labels["eval.service"] = service.name;
  // An engine refuses more cores than it has.
  if (spec.cpus) spec.cpus = lesser<double>(trial_.context->backend->info().cores, spec.cpus);
  // With no image store, the start includes the pull.
  if (trial_.context->backend->images() == nullptr)
    spec.start_timeout = trial_.scaled(environment_.start_timeout);
  return spec;
}

void TaskGroup::add_service(group::Service service, const std::stop_token& stop) {
  const auto image = options_.snapshot
                         ? *options_.snapshot
                         : trial_.images.obtain(*trial_.context, service.image, trial_.terms.pull, stop);
  // What the candidate left running must not reach the verifier's own folders.
  if (options_.beside != nullptr) {
    std::erase_if(service.volumes, [](const workspace::Volume& volume) {
      return std::ranges::any_of(Words{verifier_logs, "/tests"}, [&](const std::string& own) {
        return workspace::is_within(own, volume.target) || workspace::is_within(volume.target, own);
      });
    });
  }
  const auto spec = spec_for(service);
  add(std::move(service), image, spec, stop);
}

void TaskGroup::set_network_mode(const std::optional<NetworkMode>& network_mode) {
  network_owner_.open_gateway(network_mode.value_or(environment_.network_mode), options_.request_count);
}

void TaskGroup::open_gateway(const NetworkMode& network_mode, const fs::path& request_count) {
  if (!has_gateway_ || (egress_ && network_mode == network_mode_ && request_count == request_count_)) return;
  egress_.reset();
  auto& egress =
      egress_.emplace(trial_.policy, network_mode, Egress::Files{request_count, trial_.audit_file});
  for (auto& container : containers()) egress.serve(container.server(), container.stop);
  network_mode_ = network_mode;
  request_count_ = request_count;
}

}  // namespace sandboxctl::eval
