#include "lifecycle/start.h"

#include <future>

#include "backend/network_rules.h"
#include "lifecycle/group/project_start.h"
#include "lifecycle/image/prepared.h"
#include "lifecycle/pool/acquire.h"
#include "lifecycle/sweep.h"
#include "lifecycle/work/saved.h"
#include "lifecycle/work/saving.h"
#include "net/network.h"
#include "provision/installer.h"
#include "spec/resolve.h"
#include "workspace/git/missing_git_folder.h"

namespace sandboxctl::lifecycle {

Spec resolve(const Manager::Context& context, const Spec& spec) {
  const auto adapted = context.backend->adapt(spec);
  // The state folder must exist before the mounts are checked against it.
  context.state.create();
  auto resolved = spec::resolve(adapted, {context.state.path(), context.backend->local_path()});
  if (!spec.build.empty()) resolved.image = built_reference(spec.build);
  if (resolved.network == "public")
    resolved.allow_hosts =
        backend::resolve_allowed_hosts(spec.allow_hosts, spec.env, net::host_network().resolve);
  return resolved;
}

Spec resolve_again(const Manager::Context& context, const Spec& spec) {
  auto without_env = spec;
  without_env.env.clear();
  auto resolved = resolve(context, without_env);
  resolved.env = spec.env;
  spec::check_values(resolved);
  for (std::size_t index = 0; index < spec.mounts.size(); ++index) {
    if (spec.mounts[index].host == resolved.mounts[index].host) continue;
    workspace::refuse_mount(spec.mounts[index], "a link now leads from there to another place",
                            "put the folder back");
  }
  return resolved;
}

void prepare_base_image(StartRequest& request) {
  auto& base = request.base;
  const auto& spec = request.spec;
  const bool installs = installs_anything(spec) || !base.steps.empty();
  if (request.context->backend->images() == nullptr) {
    if (!base.are_steps_trusted && std::ranges::any_of(base.steps, &provision::InstallStep::needs_network))
      request.context->backend->refuse("keeping a feature from private addresses",
                                       "allow it with --trust-key build.network");
    if (installs) base.missing = {spec.packages, spec.tools, spec.sudo, base.steps};
    return;
  }
  request.step("cache", [&] { base = prefer_prepared(*request.context, spec, base); });
  if (!installs || base.is_prepared) return;
  request.step("install", [&] { base = prepare_image(request.context, spec, base, request.stop); });
}

void admit_start(StartRequest& request) {
  for (const auto& tool : request.spec.tools)
    request.spec.env.merge(provision::variables_for(tool, request.context->emit));
  request.read_policy();
  for (const auto& mount : request.spec.mounts) {
    if (auto why = workspace::explain_missing_git_folder(mount, request.spec.mounts))
      request.warnings.push_back(std::move(*why));
  }
}

void make_way(const StartRequest& request, BackgroundSweep& sweep, bool is_named) {
  const auto& context = *request.context;
  // A dead owner's container may have the name or a port.
  if (is_named || !request.spec.publish.empty()) sweep.wait();
  if (is_named) free_name(context, request.spec.name);
  if (const auto excess = explain_excess_of_saved_work(context.state); !excess.empty())
    context.emit(EventLevel::warning, excess + "; " + advice_on_saved_work);
}

std::unique_ptr<Sandbox::State> start(const std::shared_ptr<const Manager::Context>& context,
                                      const Spec& spec, const std::stop_token& stop) {
  if (spec::has_project(spec)) return start_project(context, spec, stop);
  StartRequest request{context, resolve(*context, spec), stop};
  admit_start(request);
  if (spec.image == Spec{}.image && spec.build.empty()) tell_of_devcontainer(*context, request.spec);
  const auto pools = matching_pools(*context, request.spec);
  const auto naming = spec.name.empty() ? Naming::keep : Naming::rename;
  BackgroundSweep sweep{*context};
  // Otherwise the pool's refill does it.
  if (pools.empty() || naming == Naming::rename) sweep.begin();
  // A failure here shows again in the launch.
  std::future<void> prefetch;
  if (pools.empty()) prefetch = std::async(std::launch::async, &backend::Backend::prefetch, context->backend);
  request.step("image", [&] { request.base = find_base_image(*context, request.spec, stop); });
  make_way(request, sweep, naming == Naming::rename);

  for (const auto& pool : pools) {
    if (auto state = take_from(pool, request, naming)) return state;
  }
  prepare_base_image(request);
  for (const auto& pool : pools) renew(pool, request);
  request.spec.image = request.base.reference;
  return launch(std::move(request))->finish();
}

}  // namespace sandboxctl::lifecycle
