#include "eval/bridge/queue.h"

#include "base/error.h"
#include "base/random.h"
#include "eval/job/options.h"
#include "eval/task/dataset.h"

namespace sandboxctl::eval {
namespace {

void require_within(const std::string& what, double asked, double ceiling) {
  if (asked <= ceiling) return;
  fail(ErrorCode::permission_denied,
       what + " is over the operator's ceiling of " + format_rewards({{"reward", ceiling}}), "ask for less");
}

}  // namespace

Queue::Queue(BridgeState& bridge, std::string caller, const fs::path& uploads)
    : bridge_(bridge),
      caller_(std::move(caller)),
      uploads_(uploads, bridge.catalog.ceilings.upload),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

std::string Queue::upload(const net::BodySource& archive) {
  const std::scoped_lock one_at_a_time{uploading_};
  std::set<std::string> needed;
  {
    const std::scoped_lock lock{bridge_.mutex};
    for (const auto& job : bridge_.store.unfinished(caller_)) {
      const auto request = decode_request(job.pinned);
      needed.insert({request.candidate, request.uploaded_tasks});
    }
  }
  return uploads_.add(archive, needed);
}

std::vector<OfferedTask> Queue::tasks_of(const EvalRequest& request) const {
  if (request.uploaded_tasks.empty()) return pick_tasks(bridge_.catalog.tasks, request.tasks);
  if (!bridge_.catalog.takes_uploaded_tasks)
    fail(ErrorCode::permission_denied, "this bridge takes no 'uploaded_tasks'", "name tasks of its catalog");
  std::vector<OfferedTask> uploaded;
  auto found = find_tasks(uploads_.find(request.uploaded_tasks));
  require_distinct(found);
  for (auto& task : found) {
    task.digest = digest_of_task(task.folder);
    uploaded.push_back({task, std::nullopt, true});
  }
  return pick_tasks(uploaded, request.tasks);
}

// A caller's name for an agent never reaches the host's files.
EvalOptions Queue::options_of(const EvalRequest& request) const {
  const auto& catalog = bridge_.catalog;
  auto options = request.to_options();
  if (!request.candidate.empty()) options.candidate = uploads_.find(request.candidate);
  for (auto& entry : options.agents) {
    const auto name = entry.substr(0, entry.find('='));
    if (!catalog.agents.contains(name))
      fail(ErrorCode::not_found, "this bridge has no agent " + in_quotes(printable(name.substr(0, 80))),
           "GET /v1/catalog lists them");
    entry.replace(0, name.size(), catalog.agents.at(name));
  }
  if (!options.max_tokens) options.max_tokens = catalog.ceilings.tokens;
  if (!options.max_cost) options.max_cost = catalog.ceilings.cost;
  if (options.max_cost && catalog.terms.prices.empty())
    fail(ErrorCode::permission_denied, "this bridge has no prices for 'max_cost'", "give 'max_tokens'");
  options.concurrency = catalog.ceilings.concurrency;
  options.terms = catalog.terms;
  return options;
}

// All that can be refused is refused here, and not after a wait in the queue.
EvalRequest Queue::pin(EvalRequest request) const {
  const auto& ceilings = bridge_.catalog.ceilings;
  require_within("'attempts'", static_cast<double>(request.attempts), static_cast<double>(ceilings.attempts));
  require_within("'retries'", static_cast<double>(request.retries), static_cast<double>(ceilings.retries));
  require_within("'timeout_multiplier'", request.timeout_multiplier,
                 std::max(ceilings.timeout_multiplier, 1.0));
  const auto tasks = tasks_of(request);
  if (tasks.empty()) fail(ErrorCode::not_found, "the catalog has no tasks", "give 'uploaded_tasks'");
  const auto options = options_of(request);
  try {
    choose_agents(options);
  } catch (const UsageError& error) {
    fail(ErrorCode::conflict, error.what(), error.hint());
  }
  request.tasks.clear();
  for (const auto& task : tasks) request.tasks.push_back(task.name + "@" + task.digest);
  require_within("the number of trials", static_cast<double>(request.count_trials()),
                 static_cast<double>(ceilings.trials));
  if (request.max_tokens && ceilings.tokens)
    require_within("'max_tokens'", static_cast<double>(*request.max_tokens),
                   static_cast<double>(*ceilings.tokens));
  if (request.max_cost && ceilings.cost) require_within("'max_cost'", *request.max_cost, *ceilings.cost);
  const auto ready = read_tasks(tasks, options.terms);
  if (!request.uploaded_tasks.empty()) require_runnable(*bridge_.context, ready, options.terms);
  require_models(options, ready, make_agents({bridge_.context, options.terms, true}, options, {}));
  return request;
}

std::pair<JobRecord, bool> Queue::submit(const EvalRequest& request) {
  const std::scoped_lock one_at_a_time{uploading_};
  JobRecord job{.id = "job-" + random_hex(8),
                .caller = caller_,
                .request_id = request.request_id,
                .asked = encode(request)};
  {
    const std::scoped_lock lock{bridge_.mutex};
    if (auto earlier = bridge_.store.find_request(caller_, request.request_id)) {
      if (earlier->asked == job.asked) return {std::move(*earlier), false};
      fail(ErrorCode::conflict, "that 'request_id' was used for another request, which became " + earlier->id,
           "pick a new one");
    }
    if (const auto maximum = bridge_.catalog.ceilings.queue;
        bridge_.store.unfinished(caller_).size() >= maximum)
      fail(ErrorCode::resource_exhausted,
           "the queue is full: " + std::to_string(maximum) + " of your jobs have not ended",
           "wait for one, or cancel one");
  }
  job.pinned = encode(pin(request));
  job.folder = bridge_.jobs / job.id;
  job.created = utc_now();
  bridge_.audit.add(
      {.event = "job", .subject = caller_ + " " + job.id, .rule = "pending", .reason = job.pinned});
  const std::scoped_lock lock{bridge_.mutex};
  bridge_.store.add(job);
  changed_.notify_all();
  return {job, true};
}

JobRecord Queue::require(const std::string& id) {
  if (auto job = bridge_.store.find(caller_, id)) return std::move(*job);
  fail(ErrorCode::not_found, "you have no job " + in_quotes(printable(id.substr(0, 80))),
       "GET /v1/evaluations lists yours");
}

void Queue::move_on(JobRecord& job, const std::string& state, const std::string& error) {
  job.state = state;
  job.error = error;
  if (job.has_ended()) job.finished = utc_now();
  bridge_.store.update(job);
  bridge_.audit.try_to_add(
      {.event = "job", .subject = caller_ + " " + job.id, .rule = state, .reason = error});
  ++changes_;
  changed_.notify_all();
}

JobRecord Queue::find(const std::string& id) {
  const std::scoped_lock lock{bridge_.mutex};
  return require(id);
}

JobRecord Queue::await(const std::string& id, std::size_t trials, const std::stop_token& stop) {
  for (std::unique_lock lock{bridge_.mutex};;) {
    const auto seen = changes_;
    auto job = require(id);
    const bool is_quiet = job.has_ended() && running_ != id;
    lock.unlock();
    if (is_quiet || stop.stop_requested() ||
        (trials != SIZE_MAX && finished_trials(job.folder).size() > trials))
      return job;
    lock.lock();
    changed_.wait(lock, stop, [&] { return changes_ != seen; });
  }
}

// The store hears of it first, so that a restart does not take the job up again.
JobRecord Queue::cancel(const std::string& id, const std::stop_token& stop) {
  std::stop_source running{std::nostopstate};
  {
    const std::scoped_lock lock{bridge_.mutex};
    if (auto job = require(id); !job.has_ended()) move_on(job, "cancelled");
    if (running_ == id) running = cancel_;
  }
  running.request_stop();
  return await(id, SIZE_MAX, stop);
}

std::vector<JobRecord> Queue::page(const std::string& before, std::size_t size) {
  const std::scoped_lock lock{bridge_.mutex};
  return bridge_.store.page(caller_, before, size);
}

// What fails here is the store or the engine, which may well work again.
void Queue::work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      run_next(stop);
    } catch (const std::exception& error) {
      bridge_.audit.try_to_add(
          {.event = "failed", .subject = "the queue of " + caller_, .reason = error.what()});
      pause_for(std::chrono::seconds{5}, stop);
    }
  }
}

void Queue::run_next(const std::stop_token& stop) {
  std::unique_lock lock{bridge_.mutex};
  if (!changed_.wait(lock, stop, [&] { return !bridge_.store.unfinished(caller_).empty(); })) return;
  auto job = bridge_.store.unfinished(caller_).front();
  move_on(job, "running");
  running_ = job.id;
  auto cancel = cancel_ = {};
  lock.unlock();

  std::optional<Error> failure;
  try {
    const std::stop_callback pass_on{stop, [&] { cancel.request_stop(); }};
    run(job, cancel.get_token());
  } catch (const std::exception&) {
    failure = current_error();
  }

  lock.lock();
  running_.clear();
  ++changes_;
  changed_.notify_all();
  // One that the bridge's own end has interrupted stays for the next bridge.
  if (require(job.id).has_ended() || (failure && stop.stop_requested())) return;
  if (failure && failure->code() == ErrorCode::engine_unreachable) fail(failure->code(), failure->what());
  move_on(job, failure ? "failed" : "completed", failure ? failure->what() : "");
}

void Queue::run(const JobRecord& job, const std::stop_token& stop) {
  const auto request = decode_request(job.pinned);
  const auto offered = tasks_of(request);
  std::ranges::for_each(offered, require_unchanged);
  const auto tasks = read_tasks(offered, bridge_.catalog.terms);
  for (const auto& task : tasks) task.policy->read_secrets();
  const auto on_trial = [&](const TrialResult& trial) {
    for (const auto& task : offered) {
      if (task.name == trial.task) require_unchanged(task);
    }
    bridge_.audit.try_to_add({.event = "trial",
                              .subject = caller_ + " " + job.id + " " + trial.name,
                              .rule = format_rewards(trial.rewards),
                              .reason = trial.error_type});
    const std::scoped_lock lock{bridge_.mutex};
    ++changes_;
    changed_.notify_all();
  };
  auto options = options_of(request);
  options.jobs = fs::path{job.folder}.parent_path();
  options.job_name = job.id;
  options.on_trial = on_trial;
  options.stop = stop;
  const auto agents = make_agents({bridge_.context, options.terms, true}, options, {});
  {
    const Slots::Held slot{bridge_.slots, stop};
    prepare_agents(options, tasks, agents);
  }
  run_job(bridge_.context, options, tasks, agents, JobFolder{options, {job.id}, options_json(options)},
          bridge_.slots);
}

}  // namespace sandboxctl::eval
