// These are the calls of Manager and Sandbox that save a sandbox's state, or return to one.
#include <sandboxctl/json.h>

#include "backend/labels.h"
#include "lifecycle/checkpoint/fork.h"
#include "lifecycle/checkpoint/rollback.h"
#include "lifecycle/checkpoint/take.h"
#include "lifecycle/resume.h"
#include "wire/json.h"

namespace sandboxctl {
namespace {

std::vector<CheckpointInfo> list_checkpoints(const Manager::Context& context,
                                             const backend::Container& container) {
  const auto lock = lifecycle::lock_sandbox(context, container);
  std::ignore = context.require_record(container);
  std::vector<CheckpointInfo> all;
  for (auto& checkpoint : lifecycle::CheckpointStore{context, context.folder_of(container)}.list())
    all.push_back(std::move(checkpoint.info));
  return all;
}

void remove_labelled(const Manager::Context& context, const backend::Container& container,
                     const std::vector<std::string>& labels) {
  const auto lock = lifecycle::lock_sandbox(context, container);
  std::ignore = context.require_record(container);
  lifecycle::CheckpointStore{context, context.folder_of(container)}.remove(labels);
  for (const auto& sidecar : lifecycle::sidecars_of(context, context.folder_of(container))) {
    const lifecycle::CheckpointStore store{context, sidecar.folder};
    auto own = store.labels();
    std::erase_if(own, [&](const std::string& label) { return std::ranges::count(labels, label) == 0; });
    if (!own.empty()) store.remove(own);
  }
}

}  // namespace

std::string Sandbox::checkpoint(const std::string& label, const CheckpointOptions& options) {
  return lifecycle::checkpoint(*state_, label, options);
}

std::vector<CheckpointInfo> Sandbox::checkpoints() const {
  return list_checkpoints(*state_->context, state_->container);
}

void Sandbox::remove_checkpoints(const std::vector<std::string>& labels) {
  remove_labelled(*state_->context, state_->container, labels);
}

// The idle connections lead to the old server, which may not have closed them yet.
RollbackResult Sandbox::rollback(const std::string& label) {
  auto result = lifecycle::roll_back(*state_, label);
  state_->client->close_idle_connections();
  return result;
}

std::vector<Sandbox> Sandbox::fork(std::size_t count, const ForkOptions& options) {
  std::vector<Sandbox> forks;
  for (auto& state : lifecycle::fork(*state_, count, options)) forks.emplace_back(std::move(state));
  return forks;
}

void Sandbox::pause() { lifecycle::pause(*state_); }

void Sandbox::resume() { lifecycle::resume(state_->context, state_->container); }

void Sandbox::extend(std::chrono::milliseconds more) { lifecycle::extend(*state_, more); }

std::vector<CheckpointInfo> Manager::checkpoints(const std::string& name) const {
  return list_checkpoints(*context_, context_->find(name));
}

void Manager::remove_checkpoints(const std::string& name, const std::vector<std::string>& labels) const {
  remove_labelled(*context_, context_->find(name), labels);
}

Sandbox Manager::resume(const std::string& name) const {
  const auto container = context_->find(name);
  require_known_format(container);
  require_known_protocol(container);
  lifecycle::resume(context_, container);
  return attach(name);
}

std::string to_json(const std::vector<CheckpointInfo>& checkpoints) {
  auto items = wire::Json::array();
  for (const auto& one : checkpoints) {
    items.push_back({{"label", one.label},
                     {"created", one.created},
                     {"bytes", one.bytes},
                     {"workspace", one.workspace},
                     {"automatic", one.automatic}});
  }
  return wire::dump({{"checkpoints", items}});
}

std::string to_json(const RollbackResult& result) {
  return wire::dump({{"label", result.label},
                     {"undo", result.undo},
                     {"changed_on_host", result.changed_on_host},
                     {"not_covered", result.not_covered}});
}

}  // namespace sandboxctl
