#include "sandbox/sweep.h"

#include <algorithm>

#include "engine/cluster.h"
#include "sandbox/labels.h"
#include "sandbox/pool/key.h"
#include "sandbox/pool/stock.h"

namespace sandboxctl::sandbox {
namespace {

namespace fs = std::filesystem;

class Sweep {
 public:
  Sweep(const Manager::Host& host, GcOptions options) : host_(host), options_(options) {}

  void take_if_owner_died(const std::string& instance) {
    const auto folder = host_.state.of(instance);
    const auto claim = Claim::take_over(folder.claim());
    if (!claim || folder.is_of_another_machine()) return;
    const auto containers = list(instance_label, instance);
    remove({containers.empty() ? "" : containers.front().name, folder.path()}, [&] {
      for (const auto& container : containers) host_.engine->remove(container.id);
      host_.remove_remains(instance);
    });
  }

  void take_if_owner_died(const PoolFolder& pool) {
    const auto claim = Claim::take_over(pool.claim());
    if (!claim) return;
    if (const auto plan = pool.load(); plan && plan->place != place_of(host_)) return;
    remove({.files = pool.path()}, [&] { drain(host_, pool); });
  }

  void take_if_half_drained(const PoolFolder& pool) {
    if (!pool.has_plan()) remove({.files = pool.path()}, [&] { drain(host_, pool); });
  }

  // A detached sandbox goes at its time limit, or by `docker rm`, and a killed `stop` gets only so far.
  void take_if_container_went(const std::string& instance) {
    const auto folder = host_.state.of(instance);
    if (fs::exists(folder.claim()) || !fs::exists(folder.path()) || folder.is_of_another_machine()) return;
    const auto engine = folder.load().value_or(Record{}).engine;
    if ((folder.has_record() && engine != host_.engine->address()) || !list(instance_label, instance).empty())
      return;
    remove({.files = folder.path()}, [&] { host_.remove_remains(instance); });
  }

  // The engine finishes a create whose caller has died, perhaps after a sweep has taken the claim. A sweep
  // for another engine takes claims too.
  void take_unclaimed_containers() {
    for (const auto& container : list(home_label, host_.state.id())) {
      if ((container.state != "created" && container.state != "exited") ||
          fs::exists(host_.folder_of(container).claim()))
        continue;
      if (host_.folder_of(container).has_record()) continue;
      remove({.container = container.name}, [&] { host_.remove(container); });
    }
  }

  // Docker would have removed these by itself, so it does not matter whose they were.
  void take_ended_pods() {
    auto* cluster = host_.engine->cluster();
    if (cluster == nullptr) return;
    for (auto& name : cluster->collect_garbage(options_.dry_run)) {
      if (std::ranges::count(removed_, name, &Leftover::container) == 0)
        removed_.push_back({std::move(name)});
    }
  }

  // As a build lock is taken over by the next build, only gc needs to look at them.
  void take_dead_locks() {
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator{host_.state.path(), missing}) {
      if (entry.path().extension() != ".lock") continue;
      if (const auto lock = Claim::take_over(entry)) remove({.files = entry}, [&] { fs::remove(entry); });
    }
  }

  /// One that will not go does not spare the others, so its error comes only now.
  std::vector<Leftover> finish() && {
    if (failure_) std::rethrow_exception(failure_);
    return std::move(removed_);
  }

 private:
  // A user's container has these labels too, if its image was made of a sandbox with `docker commit`.
  [[nodiscard]] std::vector<engine::Container> list(const std::string& key, const std::string& value) const {
    auto containers = host_.engine->list(key + "=" + value);
    std::erase_if(containers, [](const auto& one) { return !is_ours(one) && !is_helper(one); });
    return containers;
  }

  void remove(Leftover leftover, const std::function<void()>& removal) {
    try {
      if (!options_.dry_run) removal();
      removed_.push_back(std::move(leftover));
    } catch (const Error&) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  const Manager::Host& host_;
  GcOptions options_;
  std::vector<Leftover> removed_;
  std::exception_ptr failure_;
};

void take_from_dead_owners(const Manager::Host& host) {
  Sweep sweep{host, {}};
  for (const auto& instance : host.state.instances()) sweep.take_if_owner_died(instance);
  for (const auto& id : host.state.pools()) sweep.take_if_owner_died(PoolFolder{host.state, id});
  std::move(sweep).finish();
}

}  // namespace

void sweep_dead_owners(const Manager::Host& host) noexcept {
  host.clean_up([&] { take_from_dead_owners(host); });
}

void SweepAside::begin() {
  sweep_ =
      std::async(std::launch::async, [quiet = host_.without_events()] { take_from_dead_owners(*quiet); });
}

void SweepAside::wait() noexcept {
  if (sweep_.valid()) host_.clean_up([this] { sweep_.get(); });
}

std::vector<Leftover> collect_garbage(const Manager::Host& host, const GcOptions& options) {
  Sweep sweep{host, options};
  for (const auto& id : host.state.pools()) {
    const PoolFolder pool{host.state, id};
    if (fs::exists(pool.claim())) {
      sweep.take_if_owner_died(pool);
    } else {
      sweep.take_if_half_drained(pool);
    }
  }
  for (const auto& instance : host.state.instances()) sweep.take_if_owner_died(instance);
  sweep.take_ended_pods();
  for (const auto& instance : host.state.instances()) sweep.take_if_container_went(instance);
  if (fs::exists(host.state.path())) sweep.take_unclaimed_containers();
  sweep.take_dead_locks();
  return std::move(sweep).finish();
}

}  // namespace sandboxctl::sandbox
