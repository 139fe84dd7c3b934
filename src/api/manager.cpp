#include <algorithm>

#include <sandboxctl/sandboxctl.h>

#include "backend/labels.h"
#include "base/text.h"
#include "lifecycle/checkpoint/rollback.h"
#include "lifecycle/context.h"
#include "lifecycle/gateway/process.h"
#include "lifecycle/group/project_start.h"
#include "lifecycle/group/sidecars.h"
#include "lifecycle/image/prepared.h"
#include "lifecycle/locked_sandbox.h"
#include "lifecycle/start.h"
#include "lifecycle/stop.h"
#include "lifecycle/sweep.h"
#include "lifecycle/work/saved.h"
#include "lifecycle/work/saving.h"
#include "spec/resolve.h"
#include "workspace/history.h"

namespace sandboxctl {
namespace {

[[noreturn]] void fail_as_only_saved(const std::string& name) {
  fail(ErrorCode::sandbox_dead, "the sandbox " + in_quotes(name) + " has ended, and only its work is left",
       "see that with 'sandboxctl diff " + name + "'");
}

}  // namespace

Manager::Manager(const ManagerOptions& options) {
  const state::StateFolder folder{options.state_dir};
  context_ = std::make_shared<Context>(
      Context{backend::make_backend(options.engine, options.engine_timeout, folder), folder,
              options.on_event ? options.on_event : [](EventLevel, std::string_view) {}, options.engine,
              options.program});
}

Sandbox Manager::start(const Spec& spec, const std::stop_token& stop) const {
  return Sandbox{lifecycle::start(context_, spec, stop)};
}

Sandbox Manager::attach(const std::string& name) const {
  auto container = context_->find(name);
  require_known_format(container);
  require_known_protocol(container);
  if (container.state == backend::ContainerState::saved) fail_as_only_saved(name);
  if (const auto state = describe(container).state; state != "running") lifecycle::fail_as_ended(name, state);
  const auto record = context_->record_of(container);
  auto client = context_->connect(container, record);
  context_->backend->reattach(container, record.spec, *client, context_->emit);
  lifecycle::await_rollbacks(context_, container, *client);
  if (lifecycle::GatewayFolder{context_->folder_of(container)}.has_plan())
    lifecycle::keep_gateway_alive(context_, container, *client);
  return Sandbox{std::make_unique<Sandbox::State>(context_, name, std::move(container), std::move(client))};
}

std::string Manager::prepare(const Spec& spec, const std::stop_token& stop) const {
  context_->backend->require_images("a prepared image", "fill a pool, or push an image that has it all");
  if (spec::has_project(spec)) return lifecycle::prepare_project(context_, spec, stop);
  const auto resolved = lifecycle::resolve(*context_, spec);
  const auto found =
      lifecycle::prefer_prepared(*context_, resolved, lifecycle::find_base_image(*context_, resolved, stop));
  const auto base = lifecycle::prepare_image(context_, resolved, found, stop);
  return lifecycle::prepared_reference(resolved, base);
}

std::vector<CachedImage> Manager::prune_images(const PruneOptions& options) const {
  return lifecycle::prune_images(*context_, options);
}

std::vector<Leftover> Manager::gc(const GcOptions& options) const {
  return lifecycle::collect_garbage(*context_, options);
}

std::vector<SandboxSummary> Manager::list() const {
  std::vector<SandboxSummary> sandboxes;
  for (const auto& container : lifecycle::list_counted(*context_))
    sandboxes.push_back(context_->summarise(container));
  std::ranges::sort(sandboxes, {}, &SandboxSummary::name);
  return sandboxes;
}

SandboxInfo Manager::inspect(const std::string& name) const {
  if (const auto container = lifecycle::counted(*context_, context_->find(name)))
    return context_->inspect(*container);
  fail(ErrorCode::sandbox_not_found, "the sandbox " + in_quotes(name) + " has ended, and left no work",
       "list the others with: sandboxctl ls");
}

std::string Manager::logs(const std::string& name, const std::string& service) const {
  const auto container = context_->find(name);
  if (container.state == backend::ContainerState::saved) fail_as_only_saved(name);
  const auto sidecar =
      service.empty() ? std::nullopt : lifecycle::find_service(*context_, container, service);
  return lifecycle::logs_of(*context_, sidecar ? sidecar->container(*context_) : container);
}

void Manager::stop(const std::string& name, const StopOptions& options) const {
  backend::Container container;
  try {
    container = context_->find(name);
  } catch (const SandboxError&) {
    // A saved sandbox goes with the apply that takes the last of its work.
    if (workspace::History{context_->state.path()}.knows(name)) return;
    throw;
  }
  require_known_format(container);
  lifecycle::stop(*context_, container, options);
}

}  // namespace sandboxctl
