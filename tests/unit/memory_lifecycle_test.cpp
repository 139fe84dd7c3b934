#include "backend/labels.h"
#include "base/text.h"
#include "lifecycle/pool/key.h"
#include "lifecycle/pool/refill.h"
#include "lifecycle/start.h"
#include "lifecycle/stop.h"
#include "lifecycle/sweep.h"
#include "support/memory_backend.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

class MemoryRig {
 public:
  MemoryRig() = default;
  MemoryRig(const MemoryRig&) = delete;
  MemoryRig& operator=(const MemoryRig&) = delete;
  ~MemoryRig() { fs::remove_all(folder_); }

  static Spec spec(Spec more = {}) {
    more.image = "image:1";
    more.network = "none";
    if (more.name.empty()) more.name = "box";
    return more;
  }
  /// Dropping the result is the same as the death of its owner.
  [[nodiscard]] std::unique_ptr<Sandbox::State> start(const Spec& more = {},
                                                      const std::stop_token& stop = {}) const {
    return lifecycle::start(context, spec(more), stop);
  }
  [[nodiscard]] bool is_empty() const {
    return memory->containers.empty() && memory->volumes.empty() && context->state.instances().empty();
  }
  [[nodiscard]] fs::path project() const {
    fs::create_directories(folder_ / "project");
    return folder_ / "project";
  }

 private:
  fs::path folder_ = fs::temp_directory_path() / ("sandboxctl-memory-" + state::new_instance());

 public:
  std::string warnings;
  std::shared_ptr<MemoryBackend> memory = std::make_shared<MemoryBackend>();
  std::shared_ptr<Manager::Context> context = std::make_shared<Manager::Context>(Manager::Context{
      memory, state::StateFolder{folder_ / "state"}, [this](EventLevel level, std::string_view message) {
        if (level == EventLevel::warning) warnings += message;
      }});
};

void fail_launch(const backend::Launch& /*launch*/) { fail(ErrorCode::start_failed, "it broke"); }

}  // namespace

TEST_CASE("a sandbox's folder is starting during the launch, then active, and a stop leaves nothing") {
  const MemoryRig rig;
  std::optional<state::Phase> during;
  rig.memory->after_create = [&](const backend::Launch& launch) { during = launch.folder.phase(); };
  const auto box = rig.start();
  CHECK(during == state::Phase::starting);
  CHECK(rig.context->folder_of(box->container).phase() == state::Phase::active);
  CHECK(rig.context->require_record(rig.context->find("box")).container_id == box->container.id);
  lifecycle::stop(*rig.context, box->container, {});
  CHECK(rig.is_empty());
}

TEST_CASE("a launch that fails or is interrupted names its step, and leaves no container, volume or folder") {
  const MemoryRig rig;
  const Spec spec{.mounts = {{.host = rig.project(), .mode = MountMode::copy}}};
  rig.memory->after_create = [&](const backend::Launch& launch) {
    CHECK(rig.memory->volumes.size() == 1);
    fail_launch(launch);
  };
  CHECK_FAILS(rig.start(spec), "cannot start 'box' at step 'start': it broke");
  CHECK(rig.is_empty());

  std::stop_source interrupt;
  rig.memory->after_create = [&](const backend::Launch&) { interrupt.request_stop(); };
  CHECK_FAILS(rig.start(spec, interrupt.get_token()), "interrupted");
  CHECK(rig.is_empty());
}

TEST_CASE("a start under a name that is in use leaves the other sandbox alone") {
  const MemoryRig rig;
  const auto first = rig.start();
  CHECK_FAILS(rig.start(), "the name is in use");
  CHECK(rig.context->find("box").id == first->container.id);
  CHECK(rig.context->state.instances().size() == 1);
}

TEST_CASE("what a failed start could not remove is found by the next sweep") {
  const MemoryRig rig;
  rig.memory->after_create = fail_launch;
  rig.memory->is_down = true;
  CHECK_FAILS(rig.start(), "it broke");
  CHECK_THAT(rig.warnings, Has("could not clean up: the engine is down"));
  CHECK_FALSE(rig.is_empty());
  rig.memory->is_down = false;
  lifecycle::sweep_dead_owners(*rig.context);
  CHECK(rig.is_empty());
}

TEST_CASE("a sweep takes the sandbox of a dead owner, and neither a live owner's nor a detached one") {
  const MemoryRig rig;
  const auto alive = rig.start({.name = "alive"});
  Sandbox{rig.start({.name = "detached"})}.detach();
  rig.start({.name = "dead"}).reset();
  CHECK(lifecycle::collect_garbage(*rig.context, {.dry_run = true}).size() == 1);
  CHECK(rig.memory->containers.size() == 3);
  CHECK(lifecycle::collect_garbage(*rig.context, {}).at(0).container == "sandboxctl-dead");
  Words left;
  for (const auto& container : rig.context->list()) left.push_back(describe(container).name);
  CHECK(left == Words{"alive", "detached"});
}

TEST_CASE("gc removes the folder of a container that has gone, unless it is of another engine") {
  const MemoryRig rig;
  Sandbox{rig.start()}.detach();
  rig.memory->containers.clear();
  const auto address = std::exchange(rig.memory->own_address, "memory://other");
  CHECK(lifecycle::collect_garbage(*rig.context, {}).empty());
  rig.memory->own_address = address;
  CHECK(lifecycle::collect_garbage(*rig.context, {}).size() == 1);
  CHECK(rig.is_empty());
}

TEST_CASE("a cow mount that the back end refuses is launched again as a copy") {
  const MemoryRig rig;
  std::vector<MountMode> tried;
  rig.memory->after_create = [&](const backend::Launch& launch) {
    tried.push_back(launch.spec.mounts.at(0).mode);
    fail(ErrorCode::mount_refused, "no mount works");
  };
  CHECK_FAILS(rig.start({.mounts = {{rig.project()}}, .root = true}), "no mount works");
  CHECK(tried == std::vector{MountMode::cow, MountMode::copy});
  CHECK(rig.is_empty());
}

TEST_CASE("a container is removed at its end unless it is detached, or it alone would hold the work") {
  const MemoryRig rig;
  rig.memory->after_create = fail_launch;
  const auto is_removed = [&](const Spec& spec) {
    CHECK_FAILS(rig.start(spec), "it broke");
    return rig.memory->last_request.auto_remove;
  };
  write_text(rig.project() / "file", "");
  const Spec single_file{.mounts = {{rig.project() / "file", "/data/file", MountMode::copy}}};
  CHECK(is_removed({}));
  CHECK_FALSE(is_removed({.durable = true}));
  CHECK_FALSE(is_removed({.ttl = 1h, .durable = true}));
  CHECK_FALSE(is_removed(single_file));

  // Where an ended container has lost its files, the server stays instead.
  rig.memory->abilities.keeps_ended_files = false;
  CHECK(is_removed(single_file));
  CHECK(rig.memory->last_config.lifetime.stays_for_work);
}

TEST_CASE("with no image store, packages are installed by the launch and a fork is refused") {
  const MemoryRig rig;
  bool installs = false;
  rig.memory->after_create = [&](const backend::Launch& launch) { installs = bool{launch.install}; };
  Sandbox box{rig.start({.packages = {"git"}})};
  CHECK(installs);
  CHECK_FAILS(box.fork(1), "a fork cannot work on memory");
}

TEST_CASE(
    "a pool's sandboxes are not listed, those that have ended are replaced, and a drain leaves nothing") {
  const MemoryRig rig;
  lifecycle::StartRequest request{rig.context, lifecycle::resolve(*rig.context, MemoryRig::spec()), {}};
  request.base = lifecycle::find_base_image(*rig.context, request.spec, {});
  lifecycle::PoolPlan plan{.size = 2, .max_wait = 1h, .version = std::string{version()}};
  update_plan(plan, request);
  const lifecycle::PoolFolder pool{rig.context->state, lifecycle::pool_key(*rig.context, request.spec)};
  fs::create_directory(pool.path());
  pool.save(plan);

  refill(rig.context, pool, {});
  REQUIRE(pool.waiting().size() == 2);
  CHECK(rig.context->state.of(pool.waiting().front()).phase() == state::Phase::pooled);
  CHECK(rig.context->list().empty());

  rig.memory->containers.front().state = backend::ContainerState::exited;
  refill(rig.context, pool, {});
  CHECK(rig.memory->containers.size() == 2);
  CHECK(std::ranges::all_of(rig.memory->containers, &backend::Container::is_running));

  drain(*rig.context, pool);
  CHECK(rig.is_empty());
}

}  // namespace sandboxctl::test
