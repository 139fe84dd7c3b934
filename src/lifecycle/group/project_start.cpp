#include "lifecycle/group/project_start.h"

#include "base/random.h"
#include "base/text.h"
#include "lifecycle/gateway/admission.h"
#include "lifecycle/group/launch.h"
#include "lifecycle/group/loaded_project.h"
#include "lifecycle/group/plan.h"
#include "lifecycle/group/user_env.h"
#include "lifecycle/image/prepared.h"
#include "lifecycle/start.h"
#include "spec/privileges.h"
#include "spec/resolve.h"

namespace sandboxctl::lifecycle {
namespace {

// A variable must not carry a policy's secret to a service.
Spec resolve_flags(const Manager::Context& context, const Spec& spec) {
  auto flags = resolve(context, spec);
  if (!spec::has_policy(flags)) return flags;
  for (const auto& secret : plan_for(flags).rules().secrets())
    refuse_exposure({.env = flags.variables}, *secret);
  return flags;
}

class ProjectStart {
 public:
  ProjectStart(std::shared_ptr<const Manager::Context> context, const Spec& spec, std::stop_token stop)
      : context_(std::move(context)),
        stop_(std::move(stop)),
        loaded_(*context_, spec, resolve_flags(*context_, spec), stop_),
        flags_(loaded_.project.flags) {
    if (flags_.idle_timeout && loaded_.services.size() > 1 && !context_->backend->local_path())
      context_->backend->refuse("--idle-timeout for several services on another machine", "use --ttl");
  }

  /// Gives the request for the sandbox itself, with its image prepared.
  StartRequest prepare() {
    loaded_.obtain_images();
    std::vector<backend::Image> images(loaded_.images.size());
    std::ranges::transform(loaded_.images, images.begin(), &ObtainedImage::image);
    plans_ = plan_group(loaded_.services, images, {*context_->backend, &loaded_.project});
    run_as_agent(plans_.front().service);
    StartRequest request{context_, leader_spec(), stop_};
    request.warnings = {loaded_.project.warnings.begin(), loaded_.project.warnings.end()};
    admit_start(request);
    request.base = base_image_of(loaded_.images.front(), request.spec);
    if (const auto& user = loaded_.services.front().user; !user.empty() && flags_.root)
      request.base.image.user = user;
    request.base.steps = loaded_.install_steps();
    request.base.are_steps_trusted = loaded_.trusts_builds();
    request.group.options = plans_.front().options;
    request.whole_copies = plans_.front().whole_copies;
    prepare_base_image(request);
    return request;
  }

  std::unique_ptr<Sandbox::State> start(bool is_named) {
    BackgroundSweep sweep{*context_};
    sweep.begin();
    std::vector requests{prepare()};
    while (requests.size() < plans_.size()) requests.push_back(sidecar_request(requests.size()));
    if (std::ranges::any_of(requests, [](const StartRequest& one) { return !one.spec.publish.empty(); }))
      sweep.wait();
    make_way(requests.front(), sweep, is_named);
    tell_of_plan();
    const auto setup = loaded_.devcontainer ? loaded_.devcontainer->setup : project::Setup{};
    Group group{.at_start = setup.at_start};
    for (const auto& plan : plans_) group.services.push_back(plan.service);
    GroupLaunch launch{std::move(group), std::move(requests)};
    auto& client = *launch.leader().client;
    launch.before_commands = [&] { upload_all(launch); };
    launch.after_commands = [&] {
      adopt_user_env(client, setup.probe_options, fixed_variables_, context_->emit, stop_);
      run_setup_commands(client, setup.at_creation, context_->emit, stop_);
      if (!setup.at_creation.empty())
        adopt_user_env(client, setup.probe_options, fixed_variables_, context_->emit, stop_);
    };
    launch.after_start = [&] { run_setup_commands(client, setup.at_attachment, context_->emit, stop_); };
    return launch.finish();
  }

 private:
  // The files may be the agent's own work, so they start nothing in its container that has more rights than
  // it.
  void run_as_agent(GroupService& service) const {
    if (!flags_.root) service.user.clear();
    if (!loaded_.devcontainer) return;
    // A dev container is ready without its image's command, and so without that one's check.
    if (service.argv.empty()) service.healthcheck = {};
    if (const auto& entrypoints = loaded_.devcontainer->setup.entrypoints; !entrypoints.empty())
      service.argv.insert(service.argv.begin(),
                          {"/bin/sh", "-c", join(entrypoints, "\n") + "\nexec \"$@\"", "sh"});
  }

  [[nodiscard]] bool publishes(const GroupService& service) const {
    return service.is_online && flags_.network != "none" && context_->backend->features().runs_on_one_host;
  }

  void place_on_network(Spec& spec, const GroupService& service) const {
    if (publishes(service))
      spec.publish.insert(spec.publish.end(), service.ports.begin(), service.ports.end());
    if (service.is_online) return;
    spec.network = "none";
    spec.allow_hosts.clear();
  }

  Environment leader_env() {
    auto env = loaded_.services.front().env;
    if (const auto user = loaded_.adopted_user(); !user.empty())
      env.insert({{"USER", user}, {"LOGNAME", user}});
    auto in_container = env;
    in_container.merge(Environment{loaded_.images.front().image.env});
    auto chosen = flags_.env;
    for (const auto& [name, value] :
         loaded_.devcontainer ? loaded_.devcontainer->setup.remote_env : Environment{})
      chosen.emplace(name, project::with_container_variables(value, in_container));
    for (const auto& variable : chosen) fixed_variables_.insert(variable.first);
    chosen.merge(env);
    return chosen;
  }

  Spec leader_spec() {
    const auto& plan = plans_.front();
    auto spec = flags_;
    spec.image = loaded_.images.front().reference;
    spec.build.clear();
    spec.platform = loaded_.services.front().image.platform;
    spec.mounts = plan.mounts;
    spec.env = leader_env();
    const auto& workdir = plan.service.workdir;
    const auto holds_it = [&](const Mount& mount) { return workspace::is_within(workdir, mount.guest); };
    if (spec.workdir.empty() &&
        (!loaded_.services.front().workdir.empty() || std::ranges::any_of(spec.mounts, holds_it)))
      spec.workdir = workdir;
    const auto& sources = loaded_.project.sources;
    spec.source_files.insert(spec.source_files.end(), sources.begin(), sources.end());
    place_on_network(spec, plan.service);
    limit_spec(spec, loaded_.services.front(), *context_->backend);
    return resolve_again(*context_, spec);
  }

  // A sidecar runs as its image says, so its agent is root and the image's accounts stay as they are.
  [[nodiscard]] StartRequest sidecar_request(std::size_t index) const try {
    const auto& service = loaded_.services[index];
    const auto& [image, reference, source] = loaded_.images[index];
    const auto& plan = plans_[index];
    Spec spec{.image = reference,
              .name = service.name.substr(0, 40) + "-" + random_hex(6),
              .mounts = plan.mounts,
              .workdir = plan.service.workdir,
              .env = service.env,
              .labels = flags_.labels,
              .network = flags_.network,
              .route = flags_.route == Route::tcp ? Route::automatic : flags_.route,
              .pull = flags_.pull,
              .platform = service.image.platform,
              .root = true,
              .runtime = flags_.runtime,
              .cpus = flags_.cpus,
              .memory = flags_.memory,
              .pids = flags_.pids,
              .durable = flags_.durable,
              .start_timeout = flags_.start_timeout,
              .source_files = loaded_.project.sources,
              .pull_secrets = flags_.pull_secrets,
              .node_selector = flags_.node_selector,
              .tolerations = flags_.tolerations,
              .discard_work = true,
              .plain_env = true,
              .allow_hosts = flags_.allow_hosts};
    // On another machine it cannot see its sandbox end.
    if (!context_->backend->local_path()) spec.ttl = flags_.ttl;
    std::ranges::copy_if(service.cap_add, std::back_inserter(spec.cap_add),
                         std::not_fn(spec::is_usual_capability));
    place_on_network(spec, plan.service);
    limit_spec(spec, service, *context_->backend);
    StartRequest request{context_,
                         resolve_again(*context_, spec),
                         stop_,
                         {.image = image, .source = source, .skip_agent_account = true}};
    request.base.image.user = plan.service.user;
    request.group.options = plan.options;
    request.group.options.is_sidecar = true;
    return request;
  } catch (const Error& error) {
    fail(error.code(), "the service " + in_quotes(loaded_.services[index].name) + ": " + error.what(),
         error.hint());
  }

  void tell_of_plan() const {
    for (const auto& plan : plans_) {
      const auto& name = plan.service.name;
      if (!plan.service.ports.empty() && !publishes(plan.service))
        context_->emit(
            EventLevel::progress,
            "the ports of " + name + " are not published on this network; 'sandboxctl forward' reaches them");
      for (const auto& upload : plan.uploads) {
        const auto overlaps = [&](const Mount& mount) {
          return workspace::is_within(upload.mount.source, mount.host) ||
                 workspace::is_within(mount.host, upload.mount.source);
        };
        if (upload.mount.kind == project::ServiceMount::Kind::bind &&
            std::ranges::any_of(plans_.front().mounts, overlaps))
          context_->emit(EventLevel::progress, printable(upload.mount.target + " of " + name +
                                                         " is a copy, which the agent's edits do not reach"));
      }
    }
  }

  void upload_all(GroupLaunch& launch) {
    const auto hides = [this,
                        state = weakly_canonical(context_->state.path())](const std::filesystem::path& path) {
      return path == state || loaded_.project.hides(path);
    };
    for (std::size_t index = 0; index < plans_.size(); ++index) {
      for (const auto& one : plans_[index].uploads)
        upload(*launch.member(index).client, one, hides, index > 0, stop_);
    }
  }

  std::shared_ptr<const Manager::Context> context_;
  std::stop_token stop_;
  LoadedProject loaded_;
  const Spec& flags_;
  std::vector<PlannedService> plans_;
  /// The user's flags and `remoteEnv` have set these, and so a profile does not.
  std::set<std::string> fixed_variables_;
};

}  // namespace

std::unique_ptr<Sandbox::State> start_project(const std::shared_ptr<const Manager::Context>& context,
                                              const Spec& spec, const std::stop_token& stop) {
  return ProjectStart{context, spec, stop}.start(!spec.name.empty());
}

std::string prepare_project(const std::shared_ptr<const Manager::Context>& context, const Spec& spec,
                            const std::stop_token& stop) {
  const auto request = ProjectStart{context, spec, stop}.prepare();
  return prepared_reference(request.spec, prepare_image(context, request.spec, request.base, stop));
}

void tell_of_devcontainer(const Manager::Context& context, const Spec& spec) {
  for (const auto& mount : spec.mounts) {
    if (const auto file = project::devcontainer_in(mount.host))
      context.emit(EventLevel::progress, "hint: to start as " + printable(file->string()) +
                                             " says, add --devcontainer " +
                                             printable(shell_quote(mount.host.string())));
  }
}

}  // namespace sandboxctl::lifecycle
