#pragma once

#include <condition_variable>
#include <thread>

#include "eval/bridge/catalog.h"
#include "eval/bridge/request.h"
#include "eval/bridge/store.h"
#include "eval/bridge/uploads.h"
#include "gateway/audit.h"

namespace sandboxctl::eval {

/// What all the callers of a bridge share.
struct Commons {
  std::shared_ptr<const Manager::Host> host;
  Catalog catalog;
  fs::path jobs;
  gateway::AuditLog& audit;
  JobStore store;
  Slots slots{catalog.ceilings.concurrency};
  /// For the store, and for the state of each queue.
  std::mutex mutex{};
};

/// One caller's jobs, which run one after another. It can see no other's. Safe to use from several threads.
class Queue {
 public:
  /// Takes up the jobs that an earlier bridge left.
  Queue(Commons& commons, std::string caller, const fs::path& uploads);

  std::string upload(const gateway::BodySource& archive);
  /// Also gives whether it is new. It is on the disk by then.
  std::pair<JobRecord, bool> submit(const EvalRequest& request);
  /// These throw not_found.
  JobRecord find(const std::string& id);
  /// Returns once it has ended, or has more than `trials` results, or `stop` says so.
  JobRecord await(const std::string& id, std::size_t trials, const std::stop_token& stop);
  /// Returns once its containers are gone.
  JobRecord cancel(const std::string& id, const std::stop_token& stop);
  std::vector<JobRecord> page(const std::string& before, std::size_t size);

 private:
  [[nodiscard]] std::vector<OfferedTask> tasks_of(const EvalRequest& request) const;
  [[nodiscard]] EvalRequest pin(EvalRequest request) const;
  /// These two need the lock.
  JobRecord require(const std::string& id);
  void move_on(JobRecord& job, const std::string& state, const std::string& error = {});
  void work(const std::stop_token& stop);
  void run_next(const std::stop_token& stop);
  void run(const JobRecord& job, const std::stop_token& stop);

  Commons& commons_;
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
