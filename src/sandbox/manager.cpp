#include <algorithm>

#include <sandboxctl/sandboxctl.h>

#include "base/text.h"
#include "sandbox/cluster/fit.h"
#include "sandbox/gateway/launch.h"
#include "sandbox/host.h"
#include "sandbox/labels.h"
#include "sandbox/prepared.h"
#include "sandbox/start.h"
#include "sandbox/sweep.h"
#include "sandbox/work.h"

namespace sandboxctl {

std::string_view version() { return SANDBOXCTL_VERSION; }

Manager::Manager(const ManagerOptions& options)
    : host_(std::make_shared<Host>(Host{
          engine::connect(options.engine, options.engine_timeout), sandbox::StateFolder{options.state_dir},
          options.on_event ? options.on_event : [](EventLevel, std::string_view) {}, options.engine,
          options.program})) {}

Sandbox Manager::start(const Spec& spec, const std::stop_token& stop) const {
  return Sandbox{sandbox::start(host_, spec, stop)};
}

Sandbox Manager::attach(const std::string& name) const {
  auto container = host_->find(name);
  sandbox::require_known_format(container);
  sandbox::require_known_protocol(container);
  if (const auto state = sandbox::describe(container).state; state != "running") {
    fail(ErrorCode::sandbox_dead, "the sandbox " + in_quotes(name) + " is not running: its state is " + state,
         "see why with 'sandboxctl logs " + name + "', and remove it with 'sandboxctl stop " + name + "'");
  }
  auto client = host_->connect(container, host_->record_of(container));
  if (sandbox::GatewayFolder{host_->folder_of(container)}.has_plan())
    sandbox::keep_gateway_alive(host_, container, *client);
  return Sandbox{std::make_unique<Sandbox::State>(host_, name, std::move(container), std::move(client))};
}

std::string Manager::prepare(const Spec& spec, const std::stop_token& stop) const {
  sandbox::refuse_on_cluster(*host_, "a prepared image", "fill a pool, or push an image that has it all");
  const auto resolved = sandbox::resolve(*host_, spec);
  const auto found = sandbox::prefer_prepared(*host_, resolved, sandbox::find_origin(*host_, resolved, stop));
  const auto origin = sandbox::prepare_image(host_, resolved, found, stop);
  return sandbox::prepared_reference(resolved, origin);
}

std::vector<CachedImage> Manager::prune_images(const PruneOptions& options) const {
  return sandbox::prune_images(*host_, options);
}

std::vector<Leftover> Manager::gc(const GcOptions& options) const {
  return sandbox::collect_garbage(*host_, options);
}

std::vector<SandboxSummary> Manager::list() const {
  std::vector<SandboxSummary> sandboxes;
  std::ranges::transform(host_->list(), std::back_inserter(sandboxes),
                         [&](auto& one) { return host_->summarise(one); });
  std::ranges::sort(sandboxes, {}, &SandboxSummary::name);
  return sandboxes;
}

SandboxInfo Manager::inspect(const std::string& name) const { return host_->inspect(host_->find(name)); }

std::string Manager::logs(const std::string& name) const { return host_->engine->logs(host_->find(name).id); }

Diff Manager::diff(const std::string& name, const DiffOptions& options) const {
  return sandbox::Work{*host_, host_->find(name)}.diff(options);
}

Diff Manager::apply(const std::string& name, const ApplyOptions& options) const {
  return sandbox::Work{*host_, host_->find(name)}.apply(options);
}

std::vector<FetchedRef> Manager::fetch(const std::string& name) const {
  return sandbox::Work{*host_, host_->find(name)}.fetch();
}

void Manager::stop(const std::string& name, const StopOptions& options) const {
  const auto container = host_->find(name);
  sandbox::require_known_format(container);
  sandbox::stop(*host_, container, options);
}

}  // namespace sandboxctl
