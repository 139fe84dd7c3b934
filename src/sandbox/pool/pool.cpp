#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <sandboxctl/sandboxctl.h>

#include "base/random.h"
#include "base/rollback.h"
#include "base/text.h"
#include "sandbox/pool/key.h"
#include "sandbox/pool/stock.h"
#include "sandbox/start.h"
#include "sandbox/sweep.h"
#include "wire/limits.h"

namespace sandboxctl {

struct Pool::State {
  std::shared_ptr<const Manager::Host> host;
  Spec spec;
  sandbox::PoolFolder folder;
  /// As in Sandbox::State. A detached pool has neither.
  pid_t owner = 0;
  std::optional<sandbox::Claim> claim{};
};

namespace {

void check_pool(const Spec& spec, const PoolOptions& options) {
  const auto require = [](bool holds, const std::string& message, const std::string& hint) {
    if (!holds) fail(ErrorCode::invalid_argument, message, hint);
  };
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

sandbox::PoolFolder find_pool(const Manager::Host& host, const std::string& id) {
  if (!host.state.pools().contains(id)) fail_as_missing(id);
  sandbox::PoolFolder pool{host.state, id};
  if (!describe(host, pool, {})) fail_as_missing(id);
  return pool;
}

}  // namespace

Pool Manager::pool(const Spec& spec, const PoolOptions& options) const {
  sandbox::Order order{host_, sandbox::resolve(*host_, spec), options.stop};
  check_pool(spec, options);
  order.read_policy();
  sandbox::PoolPlan plan{.size = options.size,
                         .max_wait = options.max_wait,
                         .program = host_->find_program(options.program),
                         .version = std::string{version()},
                         .place = sandbox::place_of(*host_)};
  sandbox::sweep_dead_owners(*host_);
  order.step("image", [&] { order.origin = sandbox::find_origin(*host_, order.spec, options.stop); });
  sandbox::prepare_origin(order);
  aim_at(plan, order);

  const auto id = sandbox::pool_key(*host_, order.spec) + (options.detached ? "" : "-" + random_hex(3));
  auto state = std::make_unique<Pool::State>(Pool::State{host_, spec, {host_->state, id}});
  const auto& folder = state->folder;
  // The caller may change its folder later.
  state->spec.mounts = order.spec.mounts;
  if (auto& policy = state->spec.policy; policy && !policy->file.empty())
    policy->file = absolute(policy->file);
  if (!options.detached) {
    state->claim.emplace(sandbox::Claim::make(folder.claim()));
    state->owner = ::getpid();
  }
  const bool is_new = ::mkdir(folder.path().c_str(), 0700) == 0;
  Rollback undo{[&] {
    if (is_new) host_->clean_up([&] { drain(*host_, folder); });
  }};
  folder.save(plan);
  if (const auto lock = folder.lock()) top_up(host_, folder, options.stop);
  undo.cancel();
  return Pool{std::move(state)};
}

std::vector<PoolInfo> Manager::pools() const {
  std::vector<PoolInfo> all;
  const auto running = sandbox::running_instances(*host_);
  for (const auto& id : host_->state.pools()) {
    if (auto info = describe(*host_, sandbox::PoolFolder{host_->state, id}, running))
      all.push_back(std::move(*info));
  }
  return all;
}

void Manager::refill_pool(const std::string& id, const std::stop_token& stop) const {
  const auto folder = find_pool(*host_, id);
  sandbox::sweep_dead_owners(*host_);
  if (const auto lock = folder.lock_unless_queued()) top_up(host_, folder, stop);
}

void Manager::drain_pool(const std::string& id) const { drain(*host_, find_pool(*host_, id)); }

Pool::Pool(std::unique_ptr<State> state) : state_(std::move(state)) {}

Pool::Pool(Pool&& other) noexcept = default;

Pool& Pool::operator=(Pool&& other) noexcept {
  Pool replaced{std::move(other)};
  std::swap(state_, replaced.state_);
  return *this;
}

Pool::~Pool() { close(); }

Sandbox Pool::start(const std::stop_token& stop) const {
  return Sandbox{sandbox::start(state_->host, state_->spec, stop)};
}

void Pool::fill(const std::stop_token& stop) const {
  const auto lock = state_->folder.lock();
  if (!lock) fail_as_missing(state_->folder.id());
  top_up(state_->host, state_->folder, stop);
}

PoolInfo Pool::info() const {
  if (auto info = describe(*state_->host, state_->folder, sandbox::running_instances(*state_->host)))
    return std::move(*info);
  fail_as_missing(state_->folder.id());
}

void Pool::drain() const { sandbox::drain(*state_->host, state_->folder); }

void Pool::close() const {
  if (state_ && state_->owner == ::getpid()) state_->host->clean_up([this] { drain(); });
}

}  // namespace sandboxctl
