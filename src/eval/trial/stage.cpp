#include "eval/trial/stage.h"

#include "base/random.h"
#include "base/sha256.h"
#include "wire/limits.h"

namespace sandboxctl::eval {
namespace {

template <typename Amount>
std::optional<Amount> lesser(const std::optional<Amount>& asked, const std::optional<Amount>& ceiling) {
  if (!asked || *asked == Amount{}) return ceiling;
  return ceiling ? std::min(*asked, *ceiling) : asked;
}

Words names_in(const Setting& setting) {
  Words names;
  for (const auto& service : setting.services) {
    names.push_back(service.name);
    std::ranges::copy(service.aliases, std::back_inserter(names));
  }
  return names;
}

}  // namespace

Duration Venue::scaled(Duration timeout) const {
  return std::clamp(std::chrono::round<Duration>(timeout * timeout_multiplier), Duration{1},
                    wire::limits::timeout / 2);
}

Bundle Venue::bundle(const fs::path& folder) const {
  return {list_task_files(folder, task), host->state.path()};
}

Stage::Stage(const Venue& venue, const Setting& setting, Options options)
    : venue_(venue),
      setting_(setting),
      options_(std::move(options)),
      hub_(options_.beside != nullptr ? *options_.beside : *this),
      id_(random_hex(8)),
      has_gateway_(
          venue.border.has_policy() || setting.reach.mode == Reach::Mode::listed ||
          std::ranges::any_of(options_.reaches, [&](const Reach& other) { return other != setting.reach; })) {
  const auto timeout = venue.scaled(setting.start_timeout);
  const Alarm alarm{venue.stop, timeout};
  try {
    start(alarm.token());
  } catch (const std::exception&) {
    clear();
    if (!alarm.has_rung()) throw;
    throw Failure{Fault::start_timeout, "the environment was not ready after " + format_duration(timeout)};
  }
  set_stop(venue.stop);
}

// Those that joined a network go before the one that has it.
void Stage::clear() noexcept {
  disk_.reset();
  egress_.reset();
  while (!containers_.empty()) containers_.pop_back();
}

void Stage::start(const std::stop_token& stop) {
  // On a cluster the kubelet watches.
  if (const auto limit = lesser(setting_.storage, venue_.terms.quotas.disk);
      limit && venue_.host->engine->cluster() == nullptr)
    disk_.emplace(venue_.host->engine, *limit, venue_.on_disk_excess);
  for (const auto& service : std::span{setting_.services}.first(&hub_ == this ? setting_.services.size() : 1))
    add_container(service, stop);
  if (options_.snapshot) main().adopt_image();
  for (auto& container : containers_) furnish(container);
  if (&hub_ == this) set_reach(std::nullopt);

  Words launched;
  if (options_.runs_entrypoint) {
    for (auto& container : containers_) launch(container, launched);
    for (auto& container : containers_) await(container, Dependency::Until::started);
  }
  if (!setting_.files.empty() && !options_.snapshot)
    main().put_into(main().workdir, venue_.bundle(setting_.files).stream());
}

Spec Stage::spec_for(const Service& service) const {
  const auto& quotas = venue_.terms.quotas;
  const bool is_open = !hub_.has_gateway_ && setting_.reach.mode == Reach::Mode::open;
  Spec spec{.image = service.image.reference.empty() ? sandbox::built_repository : service.image.reference,
            .name = "trial-" + id_ + "-" + std::to_string(containers_.size()),
            .workdir = service.workdir,
            .labels = venue_.labels,
            .network = is_open ? "open" : "none",
            .pull = venue_.terms.pull,
            .runtime = venue_.terms.runtime,
            .cpus = lesser(service.cpus, quotas.cpus),
            .memory = lesser(service.memory, quotas.memory),
            .pids = quotas.pids,
            .shm_size = service.shm_size};
  spec.labels["eval.service"] = service.name;
  // Docker refuses more than it has.
  if (spec.cpus) spec.cpus = lesser<double>(venue_.host->engine->traits().cores, spec.cpus);
  if (venue_.host->engine->cluster() != nullptr) spec.start_timeout = venue_.scaled(setting_.start_timeout);
  return spec;
}

void Stage::add_container(Service service, const std::stop_token& stop) {
  const auto image = options_.snapshot
                         ? *options_.snapshot
                         : venue_.images.obtain(*venue_.host, service.image, venue_.terms.pull, stop);
  // What the candidate left running must not reach the verifier's own folders.
  if (&hub_ != this) {
    std::erase_if(service.volumes, [](const engine::Volume& volume) {
      return std::ranges::any_of(Words{verifier_logs, "/tests"}, [&](const std::string& own) {
        return workspace::is_within(own, volume.target) || workspace::is_within(volume.target, own);
      });
    });
  }
  sandbox::Company company{.network_of = hub_.containers_.empty() ? "" : hub_.main().id(),
                           .volumes = service.volumes,
                           .disk = lesser(setting_.storage, venue_.terms.quotas.disk)};
  for (auto& volume : company.volumes)
    volume.name = "sandboxctl-" + hub_.id_ + "-" + sha256_hex(volume.name).substr(0, 8);
  const auto spec = spec_for(service);
  const auto& made =
      containers_.emplace_back(venue_.host, std::move(service), image, spec, std::move(company), stop);
  if (disk_) disk_->add(made);
}

void Stage::furnish(Container& container) {
  const auto names = names_in(setting_);
  if (hub_.has_gateway_)
    container.server()->call({.method = "PUT",
                              .target = "/v1/guard",
                              .body = encode(venue_.border.guard(names)),
                              .stop = container.stop});
  // The engine may have mounted this file, so it cannot be replaced.
  if (names.size() > 1 &&
      !container
           .run({"sh", "-c", "echo \"127.0.0.1 $*\" >>/etc/hosts", "sh", join(names, " ")}, {.user = "0"})
           .ok())
    fail(ErrorCode::start_failed, "cannot name the services in /etc/hosts");
  for (const auto& folder : container.service.folders)
    container.run({"mkdir", "-p", "--", folder}, {.user = "0"});
  if (container.service.name != main_service) return;
  for (const auto* folder : {agent_logs, verifier_logs, artifact_logs}) container.make_folder(folder);
}

void Stage::launch(Container& container, Words& launched) {
  if (std::ranges::count(launched, container.service.name) > 0) return;
  for (const auto& dependency : container.service.depends_on) {
    if (&hub_ != this) break;
    auto& needed = service(dependency.service);
    launch(needed, launched);
    if (dependency.until != Dependency::Until::started) await(needed, dependency.until);
  }
  container.launch();
  launched.push_back(container.service.name);
}

// As `docker compose up --wait` does, this also waits for the health of one that need only have started.
void Stage::await(Container& container, Dependency::Until until) {
  while (until == Dependency::Until::completed && !container.end()) {
    pause_for(Duration{20}, container.stop);
    heed(container.stop);
  }
  const auto ended = container.end();
  if (ended && !ended->ok()) container.fail_as_ended(*ended);
  if (!ended) container.await_own_health();
}

Container& Stage::service(const std::string& name) {
  const auto found =
      std::ranges::find(containers_, name, [](const Container& one) { return one.service.name; });
  if (found == containers_.end())
    fail(ErrorCode::invalid_argument, "the task has no service " + in_quotes(name));
  return *found;
}

void Stage::set_reach(const std::optional<Reach>& reach) {
  hub_.open_gateway(reach.value_or(setting_.reach), options_.ledger);
}

void Stage::open_gateway(const Reach& reach, const fs::path& ledger) {
  if (!has_gateway_ || (egress_ && reach == reach_ && ledger == ledger_)) return;
  egress_.reset();
  egress_.emplace(venue_.border, reach, Egress::Files{ledger, venue_.audit_file}, main().server(),
                  main().stop);
  reach_ = reach;
  ledger_ = ledger;
}

void Stage::require_sidecars() {
  for (auto& container : containers_) {
    if (&container == &main()) continue;
    if (const auto ended = container.end(); ended && !ended->ok()) container.fail_as_ended(*ended);
  }
}

void Stage::check_disk() {
  if (disk_) disk_->check(venue_.stop);
  heed(venue_.stop);
}

void Stage::set_stop(const std::stop_token& stop) {
  for (auto& container : containers_) container.stop = stop;
}

}  // namespace sandboxctl::eval
