#include "lifecycle/start.h"

#include <future>

#include "backend/network_rules.h"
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

void prepare_base_image(StartRequest& request) {
  auto& base = request.base;
  if (request.context->backend->images() == nullptr) {
    if (installs_anything(request.spec))
      base.missing = {request.spec.packages, request.spec.tools, request.spec.sudo};
    return;
  }
  request.step("cache", [&] { base = prefer_prepared(*request.context, request.spec, base); });
  if (!installs_anything(request.spec) || base.is_prepared) return;
  request.step("install", [&] { base = prepare_image(request.context, request.spec, base, request.stop); });
}

std::unique_ptr<Sandbox::State> start(const std::shared_ptr<const Manager::Context>& context,
                                      const Spec& spec, const std::stop_token& stop) {
  StartRequest request{context, resolve(*context, spec), stop};
  for (const auto& tool : request.spec.tools)
    request.spec.env.merge(provision::variables_for(tool, context->emit));
  request.read_policy();
  const auto pools = matching_pools(*context, request.spec);
  const auto naming = spec.name.empty() ? Naming::keep : Naming::rename;
  BackgroundSweep sweep{*context};
  // Otherwise the pool's refill does it.
  if (pools.empty() || naming == Naming::rename) sweep.begin();
  // A failure here shows again in the launch.
  std::future<void> prefetch;
  if (pools.empty()) prefetch = std::async(std::launch::async, &backend::Backend::prefetch, context->backend);
  for (const auto& mount : request.spec.mounts) {
    if (auto why = workspace::explain_missing_git_folder(mount, request.spec.mounts))
      request.warnings.push_back(std::move(*why));
  }
  request.step("image", [&] { request.base = find_base_image(*context, request.spec, stop); });
  // A dead owner's container may have the name or a port.
  if (naming == Naming::rename || !spec.publish.empty()) sweep.wait();
  if (naming == Naming::rename) free_name(*context, spec.name);
  if (const auto excess = explain_excess_of_saved_work(context->state); !excess.empty())
    context->emit(EventLevel::warning, excess + "; " + advice_on_saved_work);

  for (const auto& pool : pools) {
    if (auto state = take_from(pool, request, naming)) return state;
  }
  prepare_base_image(request);
  for (const auto& pool : pools) renew(pool, request);
  return launch(std::move(request))->finish();
}

}  // namespace sandboxctl::lifecycle
