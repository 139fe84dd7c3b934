#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <sandboxctl/sandboxctl.h>

#include "base/random.h"
#include "base/rollback.h"
#include "base/text.h"
#include "lifecycle/pool/key.h"
#include "lifecycle/pool/refill.h"
#include "lifecycle/start.h"
#include "lifecycle/sweep.h"
#include "spec/resolve.h"
#include "wire/limits.h"

namespace sandboxctl {

struct Pool::State {
  std::shared_ptr<const Manager::Context> context;
  Spec spec;
  lifecycle::PoolFolder folder;
  /// As in Sandbox::State. A detached pool has neither.
  pid_t owner = 0;
  std::optional<state::OwnerLock> owner_lock{};
};

namespace {

void check_pool(const Spec& spec, const PoolOptions& options) {
  const auto require = [](bool holds, const std::string& message, const std::string& hint) {
    if (!holds) fail(ErrorCode::invalid_argument, message, hint);
  };
  require(!spec::has_project(spec), "a pool cannot hold the sandbox of a Compose file or a devcontainer.json",
          "start one, and fork it");
  require(options.size >= 1 && options.size <= 1000, "a pool's size must be from 1 to 1000",
          "give a number; to empty a pool, drain it");
  require(options.max_wait >= std::chrono::seconds{1} && options.max_wait <= wire::limits::timeout,
          "the longest wait in a pool must be from 1 s to a year", "the default is 12h");
  require(std::ranges::all_of(spec.publish, [](Port port) { return port.local == 0; }),
          "a pool's sandboxes cannot all have one local port", "let the engine pick with --publish 0:PORT");
}

[[noreturn]] void fail_as_missing(const std::string& id) {
  fail(ErrorCode::not_found, "there is no pool " + in_quotes(printable(id)),
       "list them with: sandboxctl pool ls");
}

lifecycle::PoolFolder find_pool(const Manager::Context& context, const std::string& id) {
  if (!context.state.pools().contains(id)) fail_as_missing(id);
  lifecycle::PoolFolder pool{context.state, id};
  if (!describe(context, pool, {})) fail_as_missing(id);
  return pool;
}

}  // namespace

Pool Manager::pool(const Spec& spec, const PoolOptions& options) const {
  lifecycle::StartRequest request{context_, lifecycle::resolve(*context_, spec), options.stop};
  check_pool(spec, options);
  request.read_policy();
  lifecycle::PoolPlan plan{.size = options.size,
                           .max_wait = options.max_wait,
                           .program = context_->find_program(options.program),
                           .version = std::string{version()},
                           .place = lifecycle::place_of(*context_)};
  lifecycle::sweep_dead_owners(*context_);
  request.step("image",
               [&] { request.base = lifecycle::find_base_image(*context_, request.spec, options.stop); });
  lifecycle::prepare_base_image(request);
  update_plan(plan, request);

  const auto id =
      lifecycle::pool_key(*context_, request.spec) + (options.detached ? "" : "-" + random_hex(3));
  auto state = std::make_unique<Pool::State>(Pool::State{context_, spec, {context_->state, id}});
  const auto& folder = state->folder;
  // The caller may change its folder later.
  state->spec.mounts = request.spec.mounts;
  if (auto& policy = state->spec.policy; policy && !policy->file.empty())
    policy->file = absolute(policy->file);
  if (!options.detached) {
    state->owner_lock.emplace(state::OwnerLock::make(folder.owner_lock()));
    state->owner = ::getpid();
  }
  const bool is_new = ::mkdir(folder.path().c_str(), 0700) == 0;
  Rollback undo{[&] {
    if (is_new) context_->clean_up([&] { drain(*context_, folder); });
  }};
  folder.save(plan);
  if (const auto lock = folder.lock()) refill(context_, folder, options.stop);
  undo.cancel();
  return Pool{std::move(state)};
}

std::vector<PoolInfo> Manager::pools() const {
  std::vector<PoolInfo> all;
  const auto running = lifecycle::running_instances(*context_);
  for (const auto& id : context_->state.pools()) {
    if (auto info = describe(*context_, lifecycle::PoolFolder{context_->state, id}, running))
      all.push_back(std::move(*info));
  }
  return all;
}

void Manager::refill_pool(const std::string& id, const std::stop_token& stop) const {
  const auto folder = find_pool(*context_, id);
  lifecycle::sweep_dead_owners(*context_);
  if (const auto lock = folder.lock_unless_queued()) refill(context_, folder, stop);
}

void Manager::drain_pool(const std::string& id) const { drain(*context_, find_pool(*context_, id)); }

Pool::Pool(std::unique_ptr<State> state) : state_(std::move(state)) {}

Pool::Pool(Pool&& other) noexcept = default;

Pool& Pool::operator=(Pool&& other) noexcept {
  Pool replaced{std::move(other)};
  std::swap(state_, replaced.state_);
  return *this;
}

Pool::~Pool() { close(); }

Sandbox Pool::start(const std::stop_token& stop) const {
  return Sandbox{lifecycle::start(state_->context, state_->spec, stop)};
}

void Pool::fill(const std::stop_token& stop) const {
  const auto lock = state_->folder.lock();
  if (!lock) fail_as_missing(state_->folder.id());
  refill(state_->context, state_->folder, stop);
}

PoolInfo Pool::info() const {
  if (auto info = describe(*state_->context, state_->folder, lifecycle::running_instances(*state_->context)))
    return std::move(*info);
  fail_as_missing(state_->folder.id());
}

void Pool::drain() const { lifecycle::drain(*state_->context, state_->folder); }

void Pool::close() const {
  if (state_ && state_->owner == ::getpid()) state_->context->clean_up([this] { drain(); });
}

}  // namespace sandboxctl
