#pragma once

#include <condition_variable>
#include <thread>

#include "eval/bridge/catalog.h"
#include "eval/bridge/request.h"
#include "eval/bridge/store.h"
#include "eval/bridge/uploads.h"
#include "policy/audit.h"

namespace sandboxctl::eval {

/// All callers of a bridge share this state.
struct BridgeState {
  std::shared_ptr<const Manager::Context> context;
  Catalog catalog;
  fs::path jobs;
  policy::AuditLog& audit;
  JobStore store;
  Slots slots{catalog.ceilings.concurrency};
  /// The mutex guards the store and the state of each queue.
  std::mutex mutex{};
};

/// A queue runs one caller's jobs in order, and cannot see other callers' jobs. It is safe to use from
/// several threads.
class Queue {
 public:
  /// Resumes the jobs that an earlier bridge left unfinished.
  Queue(BridgeState& bridge, std::string caller, const fs::path& uploads);

  std::string upload(const net::BodySource& archive);
  /// Gives the job, which is on disk by then, and whether it is new.
  std::pair<JobRecord, bool> submit(const EvalRequest& request);
  /// `find`, `await` and `cancel` throw not_found.
  JobRecord find(const std::string& id);
  /// Returns once the job has ended or has more than `trials` results, or a stop is requested.
  JobRecord await(const std::string& id, std::size_t trials, const std::stop_token& stop);
  /// Returns once the job's containers are gone.
  JobRecord cancel(const std::string& id, const std::stop_token& stop);
  std::vector<JobRecord> page(const std::string& before, std::size_t size);

 private:
  [[nodiscard]] std::vector<OfferedTask> tasks_of(const EvalRequest& request) const;
  [[nodiscard]] EvalOptions options_of(const EvalRequest& request) const;
  [[nodiscard]] EvalRequest pin(EvalRequest request) const;
  /// The caller of these two must hold BridgeState::mutex.
  JobRecord require(const std::string& id);
  void move_on(JobRecord& job, const std::string& state, const std::string& error = {});
  void work(const std::stop_token& stop);
  void run_next(const std::stop_token& stop);
  void run(const JobRecord& job, const std::stop_token& stop);

  BridgeState& bridge_;
  const std::string caller_;
  const Uploads uploads_;
  /// Keeps an upload from being dropped while a job that needs it is accepted.
  std::mutex uploading_;
  std::condition_variable_any changed_;
  std::uint64_t changes_ = 0;
  std::string running_;
  std::stop_source cancel_;
  std::jthread worker_;
};

}  // namespace sandboxctl::eval
