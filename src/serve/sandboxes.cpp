#include "serve/sandboxes.h"

#include "base/error.h"
#include "base/random.h"
#include "base/rollback.h"
#include "base/sha256.h"
#include "base/utc.h"
#include "lifecycle/locked_sandbox.h"
#include "lifecycle/stop.h"
#include "lifecycle/sweep.h"
#include "serve/launch.h"

namespace sandboxctl::serve {
namespace {

using std::chrono::milliseconds;
using Started = std::pair<SandboxRecord, std::shared_ptr<Sandbox>>;

std::string random_name() { return "e2b-" + random_hex(5); }

void require_present(const Served& box) {
  if (box.is_gone)
    fail(ErrorCode::sandbox_not_found, "the sandbox was not found", "it was killed, or its time has run out");
}

void require_running(const Served& box) {
  if (box.record.paused != 0) fail(ErrorCode::conflict, "the sandbox is paused", "connect to it first");
}

void set_end(SandboxRecord& record, std::int64_t seconds, milliseconds lifetime) {
  record.ends = std::min(unix_milliseconds() + (seconds * 1000), record.started + lifetime.count());
}

// Until it is detached the sandbox ends with this process, so no kill leaves one without a record.
Started hand_over(const Settings& settings, SandboxRecord record, Sandbox sandbox) {
  record.id = "i" + random_hex(12);
  record.name = sandbox.name();
  record.envd_token = random_hex(32);
  record.traffic_token = random_hex(32);
  record.started = unix_milliseconds();
  set_end(record, record.timeout_seconds, settings.lifetime());
  save(settings.folder, record);
  sandbox.detach();
  Sandbox::State::of(sandbox).client->close_idle_connections();
  return {std::move(record), std::make_shared<Sandbox>(std::move(sandbox))};
}

std::int64_t deadline_of(const SandboxRecord& record) {
  if (record.paused == 0 || record.was_interrupted) return record.ends;
  return record.retention_seconds == 0 ? INT64_MAX : record.paused + (record.retention_seconds * 1000);
}

// The operator may pause or resume a sandbox, and a reboot may end it. One that has ended still has its
// files, so a client can connect to it again. This gives whether the record has changed.
bool follow_state(SandboxRecord& record, const std::string& state, milliseconds lifetime) {
  const bool has_ended = state != "running" && state != "paused";
  if (record.has_lost_processes || (!has_ended && (state == "paused") == (record.paused != 0))) return false;
  record.has_lost_processes = has_ended;
  if (state == "running") {
    record.paused = 0;
    record.started = unix_milliseconds();
    set_end(record, record.timeout_seconds, lifetime);
  } else if (record.paused == 0) {
    record.paused = unix_milliseconds();
    record.was_interrupted = has_ended && !record.pauses_at_end;
  }
  return true;
}

Task<> wait_for(async::Signal& signal) { co_await signal.wait(); }
Task<> sleep_for(milliseconds time) { co_await async::sleep(time); }

}  // namespace

void Sandboxes::recover() {
  lifecycle::sweep_dead_owners(*settings_->context);
  std::map<std::string, std::string> states;
  for (const auto& found : settings_->manager.list()) states[found.name] = found.state;
  for (auto& record : load_sandbox_records(settings_->folder)) {
    if (!states.contains(record.name)) {
      erase(settings_->folder, record);
      continue;
    }
    follow_state(record, states.at(record.name), settings_->lifetime());
    adopt(std::move(record), nullptr);
  }
  collect_garbage();
}

ServedPointer Sandboxes::with_id(const std::string& id) const {
  const auto found = boxes_.find(sha256_hex(id));
  return found == boxes_.end() || found->second->is_gone ? nullptr : found->second;
}

ServedPointer Sandboxes::with_name(const std::string& name) const {
  for (const auto& box : all()) {
    if (box->record.name == name) return box;
  }
  return nullptr;
}

ServedPointer Sandboxes::get(const Key& key, const std::string& id) const {
  if (auto box = with_id(id); box && box->record.key == key.name) return box;
  fail(ErrorCode::sandbox_not_found, "the sandbox " + in_quotes(id.substr(0, 80)) + " was not found",
       "it was killed, or its time has run out");
}

std::vector<ServedPointer> Sandboxes::all() const {
  std::vector<ServedPointer> present;
  for (const auto& [hash, box] : boxes_) {
    if (!box->is_gone) present.push_back(box);
  }
  return present;
}

std::shared_ptr<void> Sandboxes::reserve(const Key& key, std::size_t count) {
  const auto owned =
      std::ranges::count_if(boxes_, [&](const auto& entry) { return entry.second->record.key == key.name; });
  auto& starting = starting_[key.name];
  if (static_cast<std::size_t>(owned) + starting + count > key.quota)
    fail(ErrorCode::resource_exhausted,
         "this key may have " + std::to_string(key.quota) + " sandboxes, paused ones included",
         "kill some, or ask the operator for a larger quota");
  starting += count;
  return std::make_shared<Rollback>([&starting, count] { starting -= count; });
}

ServedPointer Sandboxes::adopt(SandboxRecord record, std::shared_ptr<Sandbox> sandbox) {
  auto guest = std::make_shared<Guest>(settings_->manager, record.name, std::move(sandbox));
  auto box = std::make_shared<Served>(std::move(record), std::move(guest));
  boxes_[sha256_hex(box->record.id)] = box;
  tasks_.start(enforce_deadline(box));
  return box;
}

Task<ServedPointer> Sandboxes::create(const Key& key, SandboxRecord record) {
  // A client repeats a request whose reply it has missed.
  const auto creation =
      key.name + "/" + (record.idempotency_key.empty() ? random_hex(8) : record.idempotency_key);
  while (creations_.contains(creation)) co_await creation_ended_.wait();
  for (const auto& box : record.idempotency_key.empty() ? std::vector<ServedPointer>{} : all()) {
    if (box->record.key == key.name && box->record.idempotency_key == record.idempotency_key) co_return box;
  }
  const auto place = reserve(key, 1);
  creations_.insert(creation);
  const Rollback end_creation{[this, creation] {
    creations_.erase(creation);
    creation_ended_.notify_all();
  }};
  record.name = random_name();
  auto turn = co_await starts_.acquire();
  const auto start = [settings = settings_, record](const std::stop_token& stop) {
    return std::make_shared<Sandbox>(launch(*settings, record, Purpose::client, stop));
  };
  auto sandbox = co_await blocking(start);
  // A template's programs may take minutes, and must not hold up other starts.
  turn.reset();
  const auto complete = [settings = settings_, record,
                         handle = std::move(sandbox)](const std::stop_token& stop) {
    auto owned = std::move(*handle);
    start_programs(*settings, owned, record.blueprint, stop);
    return hand_over(*settings, record, std::move(owned));
  };
  auto started = co_await blocking(complete);
  co_return adopt(std::move(started.first), std::move(started.second));
}

Task<Sandboxes::Turn> Sandboxes::take_turn(ServedPointer box) {
  Turn turn;
  turn.held = co_await box->turns.acquire();
  require_present(*box);
  turn.sandbox = co_await box->guest->sandbox();
  co_return turn;
}

Task<std::vector<ServedPointer>> Sandboxes::fork(const Key& key, ServedPointer box, std::size_t count,
                                                 std::int64_t seconds) {
  if (box->record.grants != settings_->grants)
    fail(ErrorCode::permission_denied,
         "the server's settings have changed, and a fork would keep the old ones", "create a new sandbox");
  const auto places = reserve(key, count);
  require_running(*box);
  const auto turn = co_await take_turn(box);
  auto record = box->record;
  record.idempotency_key.clear();
  record.timeout_seconds = seconds;
  const auto start = [settings = settings_, record, parent = turn.sandbox,
                      count](const std::stop_token& stop) {
    auto forks = parent->fork(count, {.durable = true, .stop = stop, .name = random_name()});
    for (auto& one : forks) start_programs(*settings, one, record.blueprint, stop);
    std::vector<Started> started;
    started.reserve(count);
    for (auto& one : forks) started.push_back(hand_over(*settings, record, std::move(one)));
    return started;
  };
  auto started = co_await blocking(start);
  std::vector<ServedPointer> forks;
  forks.reserve(count);
  for (auto& one : started) forks.push_back(adopt(std::move(one.first), std::move(one.second)));
  co_return forks;
}

void Sandboxes::forget(Served& box) {
  box.is_gone = true;
  box.deadline_moved.notify_all();
  boxes_.erase(sha256_hex(box.record.id));
  erase(settings_->folder, box.record);
  if (box.record.blueprint.is_clients) collect_garbage();
}

// A client whose stream breaks asks at once whether the sandbox runs, so it is gone before its container is.
Task<> Sandboxes::kill(ServedPointer box, bool drops_work) {
  const auto turn = co_await box->turns.acquire();
  require_present(*box);
  box->is_gone = true;
  Rollback restore{[box] { box->is_gone = false; }};
  const auto end = [context = settings_->context, name = box->record.name, drops_work] {
    std::optional<backend::Container> container;
    try {
      container = context->find(name);
    } catch (const SandboxError&) {
      return;
    }
    if (drops_work) return lifecycle::stop(*context, *container, {.force = true});
    lifecycle::close(*context, *container);
  };
  co_await blocking(end);
  restore.cancel();
  forget(*box);
}

void Sandboxes::update(Served& box) const {
  save(settings_->folder, box.record);
  box.deadline_moved.notify_all();
}

Task<bool> Sandboxes::pause(ServedPointer box, bool ends_processes) {
  if (std::exchange(box->record.was_interrupted, false)) update(*box);
  if (box->record.paused != 0) co_return false;
  const auto turn = co_await take_turn(box);
  if (box->record.paused != 0) co_return false;
  const auto freeze = [sandbox = turn.sandbox, ends_processes] {
    if (ends_processes) Sandbox::State::of(*sandbox).client->end_all_processes();
    sandbox->pause();
  };
  co_await blocking(freeze);
  box->record.paused = unix_milliseconds();
  box->record.has_lost_processes = ends_processes;
  update(*box);
  co_return true;
}

Task<bool> Sandboxes::resume(ServedPointer box, std::int64_t seconds, bool ends_processes) {
  const auto turn = co_await box->turns.acquire();
  require_present(*box);
  auto& record = box->record;
  if (record.paused == 0) {
    if (unix_milliseconds() + (seconds * 1000) > record.ends) set_end(record, seconds, settings_->lifetime());
    update(*box);
    co_return false;
  }
  const auto thaw = [settings = settings_, record, ends_processes](const std::stop_token& stop) {
    auto sandbox = std::make_shared<Sandbox>(settings->manager.resume(record.name));
    const auto client = Sandbox::State::of(*sandbox).client;
    client->set_ttl_left(std::nullopt);
    if (ends_processes) client->end_all_processes();
    if (ends_processes || record.has_lost_processes)
      start_programs(*settings, *sandbox, record.blueprint, stop);
    return sandbox;
  };
  auto sandbox = co_await blocking(thaw);
  box->guest = std::make_shared<Guest>(settings_->manager, record.name, std::move(sandbox));
  record.paused = 0;
  record.has_lost_processes = record.was_interrupted = false;
  record.started = unix_milliseconds();
  set_end(record, seconds, settings_->lifetime());
  update(*box);
  co_return true;
}

Task<> Sandboxes::set_timeout(ServedPointer box, std::int64_t seconds) {
  const auto turn = co_await box->turns.acquire();
  require_present(*box);
  require_running(*box);
  set_end(box->record, seconds, settings_->lifetime());
  update(*box);
}

Task<> Sandboxes::reconcile(ServedPointer box) {
  if (box->is_gone) co_return;
  const auto turn = co_await box->turns.acquire();
  if (box->is_gone) co_return;
  const auto ask = [settings = settings_, name = box->record.name]() -> std::string {
    try {
      // An engine may pause a container during a checkpoint, which holds this lock.
      lifecycle::lock_sandbox(*settings->context, settings->context->find(name));
      return settings->manager.inspect(name).state;
    } catch (const SandboxError&) {
      return {};
    }
  };
  const auto state = co_await blocking(ask);
  if (state.empty()) co_return forget(*box);
  if (follow_state(box->record, state, settings_->lifetime())) update(*box);
}

Task<> Sandboxes::expire(ServedPointer box) {
  bool has_failed = false;
  try {
    if (box->record.paused == 0 && box->record.pauses_at_end) {
      co_await pause(box, box->record.pause_ends_processes);
    } else {
      co_await kill(box);
    }
  } catch (const std::exception&) {
    has_failed = !box->is_gone;
    if (has_failed)
      settings_->context->emit(EventLevel::warning,
                               "cannot end " + box->record.name + " at its time: " + current_error().what());
  }
  if (!has_failed) co_return;
  co_await async::sleep(std::chrono::seconds{5});
  try {
    co_await reconcile(box);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next try tells of it
  }
}

// The wall clock may jump, as after a suspend, so no sleep is long.
Task<> Sandboxes::enforce_deadline(ServedPointer box) {
  while (boxes_.contains(sha256_hex(box->record.id))) {
    const auto left = std::min<std::int64_t>(deadline_of(box->record) - unix_milliseconds(), 60'000);
    if (left > 0) {
      co_await async::race(wait_for(box->deadline_moved), sleep_for(milliseconds{left}));
      continue;
    }
    // Whoever has the turn may be moving the deadline.
    co_await box->turns.acquire();
    if (deadline_of(box->record) <= unix_milliseconds()) co_await expire(box);
  }
}

void Sandboxes::collect_garbage() {
  tasks_.start(templates_.collect_garbage([this](const std::string& image) {
    return std::ranges::any_of(
        boxes_, [&](const auto& entry) { return entry.second->record.blueprint.image == image; });
  }));
}

}  // namespace sandboxctl::serve
