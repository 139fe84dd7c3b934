#pragma once

#include "base/fd.h"
#include "eval/job/results.h"

namespace sandboxctl::eval {

/// This folder holds a job's results. A trial is done once it has a result.json, which is written atomically.
/// Only one JobFolder at a time can have a folder open.
class JobFolder {
 public:
  /// This file is our own, and lies beside Harbor's files.
  static constexpr auto plan_name = "sandboxctl.json";

  /// Makes or resumes the folder that EvalOptions::job_name stands for. `fingerprint` is the same for two
  /// runs of the same job.
  JobFolder(const EvalOptions& options, const std::string& fingerprint);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& started() const { return started_; }

  void write(const fs::path& name, const wire::Json& json) const;
  /// `harbors` is the result in Harbor's form.
  void save(const TrialResult& trial, wire::Json harbors) const;
  void log(const std::string& message) const;

 private:
  bool try_to_take(const fs::path& path);
  bool resume(const std::string& fingerprint);

  fs::path path_;
  UniqueFd lock_;
  std::string id_, started_;
};

/// Those that are done, by task and attempt. The job may be running.
std::vector<TrialResult> finished_trials(const fs::path& job);

}  // namespace sandboxctl::eval
