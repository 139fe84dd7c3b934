#pragma once

#include "base/fd.h"
#include "eval/job/results.h"
#include "eval/task/files.h"

namespace sandboxctl::eval {

/// Two runs are of the same job if these are the same.
struct JobIdentity {
  /// This is a digest of all that the results depend on, but for the tasks and the number of attempts.
  std::string settings{};
  /// The digests of the tasks are by their names.
  std::map<std::string, std::string> tasks{};
  /// Format 1 has one digest of it all. This gives that for a number of attempts, unless it is `settings`.
  std::function<std::string(std::size_t)> first_fingerprint{};
};

/// This folder holds a job's results. A trial is done once it has a result.json, which is written atomically.
/// Only one JobFolder at a time can have a folder open.
class JobFolder {
 public:
  /// This file is our own, and lies beside Harbor's files.
  static constexpr auto plan_name = job_plan_name;

  /// Makes or resumes the folder that EvalOptions::job_name stands for. A job that is named may get more
  /// tasks and attempts. `config` is kept with it, for its readers.
  JobFolder(const EvalOptions& options, const JobIdentity& identity, const wire::Json& config);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& started() const { return started_; }

  void write(const fs::path& name, const wire::Json& json) const;
  /// `harbors` is the result in Harbor's form.
  void save(const TrialResult& trial, wire::Json harbors) const;
  void log(const std::string& message) const;

 private:
  bool try_to_take(const fs::path& path);
  void take_new_or_unfinished(const fs::path& jobs, const JobIdentity& identity, std::size_t attempts);

  fs::path path_;
  UniqueFd lock_;
  std::string id_, started_;
};

/// Gives the content of a job's JobFolder::plan_name, which is empty if it has none. Throws for a newer
/// format.
wire::Json read_plan(const fs::path& job);
/// What is missing, or was cut short by a loss of power, reads as an empty object.
wire::Json read_json_file(const fs::path& file);

/// Those that are done, by task and attempt. The job may be running.
std::vector<TrialResult> finished_trials(const fs::path& job);

}  // namespace sandboxctl::eval
