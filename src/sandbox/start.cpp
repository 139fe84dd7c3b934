#include "sandbox/start.h"

#include "provision/images.h"
#include "provision/installer.h"
#include "sandbox/boot.h"
#include "sandbox/cluster/fit.h"
#include "sandbox/pool/handout.h"
#include "sandbox/prepared.h"
#include "sandbox/sweep.h"
#include "spec/resolve.h"
#include "workspace/commits.h"

namespace sandboxctl::sandbox {

Spec resolve(const Manager::Host& host, const Spec& spec) {
  // It must exist before the mounts are checked against it.
  host.state.create();
  auto resolved = spec::resolve(host.engine->cluster() != nullptr ? fit_to_cluster(host, spec) : spec,
                                {host.state.path(), host.engine->socket_path()});
  if (!spec.build.empty()) resolved.image = built_reference(spec.build);
  return resolved;
}

void prepare_origin(Order& order) {
  auto& origin = order.origin;
  if (order.host->engine->cluster() != nullptr) {
    if (installs_anything(order.spec))
      origin.missing = {order.spec.packages, order.spec.tools, order.spec.sudo};
    return;
  }
  order.step("cache", [&] { origin = prefer_prepared(*order.host, order.spec, origin); });
  if (!installs_anything(order.spec) || origin.is_prepared) return;
  order.step("install", [&] { origin = prepare_image(order.host, order.spec, origin, order.stop); });
}

std::unique_ptr<Sandbox::State> start(const std::shared_ptr<const Manager::Host>& host, const Spec& spec,
                                      const std::stop_token& stop) {
  Order order{host, resolve(*host, spec), stop};
  for (const auto& tool : order.spec.tools) order.spec.env.merge(provision::variables_for(tool, host->tell));
  order.read_policy();
  const auto pools = matching_pools(*host, order.spec);
  const auto naming = spec.name.empty() ? Naming::keep : Naming::rename;
  SweepAside sweep{*host};
  // Otherwise the pool's refill does it.
  if (pools.empty() || naming == Naming::rename) sweep.begin();
  for (const auto& mount : order.spec.mounts) {
    if (auto why = workspace::explain_missing_git_folder(mount, order.spec.mounts))
      order.warnings.push_back(std::move(*why));
  }
  order.step("image", [&] { order.origin = find_origin(*host, order.spec, stop); });
  // A dead owner's container may have the name or a port.
  if (naming == Naming::rename || !spec.publish.empty()) sweep.wait();

  for (const auto& pool : pools) {
    if (auto state = take_from(pool, order, naming)) return state;
  }
  prepare_origin(order);
  for (const auto& pool : pools) renew(pool, order);
  return boot(std::move(order))->finish();
}

std::unique_ptr<Sandbox::State> start_fork(const std::shared_ptr<const Manager::Host>& host, const Spec& spec,
                                           const Heritage& heritage, const std::stop_token& stop) {
  const auto& source = heritage.images.front();
  const auto image = provision::obtain_image(*host->engine, {source}, host->tell, stop);
  return boot({.host = host,
               .spec = resolve(*host, spec),
               .stop = stop,
               .origin = {image, source, heritage.agent},
               .heritage = &heritage,
               .gateway = heritage.gateway})
      ->finish();
}

std::unique_ptr<Sandbox::State> start_as_is(const std::shared_ptr<const Manager::Host>& host, Spec spec,
                                            const engine::Image& image, Company company,
                                            const std::stop_token& stop) {
  spec.root = true;
  return boot({.host = host,
               .spec = resolve(*host, spec),
               .stop = stop,
               .origin = {.image = image, .source = image.id, .stays_as_is = true},
               .company = std::move(company)})
      ->finish();
}

std::unique_ptr<Sandbox::State> start_builder(const std::shared_ptr<const Manager::Host>& host,
                                              const Spec& spec, const Origin& origin,
                                              const std::stop_token& stop) {
  return boot({host, spec, stop, origin})->finish();
}

}  // namespace sandboxctl::sandbox
