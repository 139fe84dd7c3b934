#include "eval/job/job_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "eval/job/options.h"

namespace sandboxctl::eval {
namespace {

constexpr int job_format = 1;

// What is missing, or was cut short by a loss of power, is as if it had not been written.
wire::Json read_json_file(const fs::path& file) {
  auto json = wire::Json::parse(read_whole_file(file).value_or(""), nullptr, false);
  return json.is_object() ? json : wire::Json::object();
}

wire::Fields of_known_format(wire::Fields fields, const fs::path& job) {
  if (fields.integer("format") == job_format) return fields;
  fail(ErrorCode::unsupported, job.string() + " is of a newer format than this sandboxctl knows",
       "use a newer sandboxctl");
}

std::set<fs::path> folders_in(const fs::path& folder) {
  std::error_code missing;
  return {fs::directory_iterator{folder, missing}, {}};
}

bool has_trials_to_run(const fs::path& job) {
  return read_json_file(job / "result.json")["finished_at"].is_null() ||
         std::ranges::any_of(finished_trials(job), is_infrastructure_failure);
}

// As Harbor names its jobs, in UTC.
std::string name_by_time(int clashes) {
  auto name = utc_now().substr(0, 19).replace(10, 1, "__");
  std::ranges::replace(name, ':', '-');
  return clashes == 0 ? name : name + "." + std::to_string(clashes);
}

}  // namespace

JobFolder::JobFolder(const EvalOptions& options, const std::string& fingerprint) {
  const auto jobs = fs::weakly_canonical(fs::absolute(options.jobs));
  std::error_code error;
  if (fs::create_directories(jobs / options.job_name, error); error)
    fail_errno("make " + (jobs / options.job_name).string(), error.value());
  if (options.job_name.empty()) {
    for (const auto& folder : folders_in(jobs)) {
      if (read_json_file(folder / plan_name)["fingerprint"] == fingerprint && has_trials_to_run(folder) &&
          try_to_take(folder) && resume(fingerprint))
        return;
    }
    for (int clashes = 0; !fs::create_directory(path_ = jobs / name_by_time(clashes));) ++clashes;
  } else {
    path_ = jobs / options.job_name;
  }
  if (!try_to_take(fs::path{path_}))
    fail(ErrorCode::conflict, "the job in " + path_.string() + " is running",
         "wait for it, or pick another --job-name");
  if (resume(fingerprint)) return;
  if (!is_empty(path_))
    fail(ErrorCode::conflict,
         path_.string() +
             " holds something else, such as a job with other tasks, another candidate or other settings",
         "pick another --job-name");
  id_ = random_uuid();
  started_ = utc_now();
  write(plan_name, {{"format", job_format},
                    {"id", id_},
                    {"started", started_},
                    {"fingerprint", fingerprint},
                    {"config", options_json(options)}});
}

bool JobFolder::try_to_take(const fs::path& path) {
  path_ = path;
  lock_ = open_file(path, O_RDONLY | O_DIRECTORY);
  return ::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
}

bool JobFolder::resume(const std::string& fingerprint) {
  const auto plan = read_json_file(path_ / plan_name);
  if (plan.empty()) return false;
  auto fields = of_known_format({plan, ErrorCode::io_error}, path_);
  id_ = fields.text("id");
  started_ = fields.text("started");
  return fields.text("fingerprint") == fingerprint;
}

void JobFolder::write(const fs::path& name, const wire::Json& json) const {
  write_result_file(path_ / name, json.dump(4, ' ', false, wire::Json::error_handler_t::replace) + "\n");
}

void JobFolder::save(const TrialResult& trial, wire::Json harbors) const {
  const fs::path folder = trial.name;
  if (!trial.error_type.empty())
    write_result_file(path_ / folder / "exception.txt", trial.error_type + ": " + trial.error + "\n");
  harbors["sandboxctl"] = trial_json(trial);
  harbors["sandboxctl"]["format"] = job_format;
  write(folder / "result.json", harbors);
}

void JobFolder::log(const std::string& message) const {
  write_all(open_file(path_ / "job.log", O_WRONLY | O_APPEND | O_CREAT, 0644).get(),
            utc_now() + " " + printable(message) + "\n", "to job.log");
}

std::vector<TrialResult> finished_trials(const fs::path& job) {
  std::vector<TrialResult> trials;
  for (const auto& folder : folders_in(job)) {
    const auto json = read_json_file(folder / "result.json");
    if (json.contains("sandboxctl"))
      trials.push_back(read_trial(of_known_format({json.at("sandboxctl"), ErrorCode::io_error}, job)));
  }
  std::ranges::sort(trials, {}, [](const TrialResult& trial) { return std::tie(trial.task, trial.attempt); });
  return trials;
}

}  // namespace sandboxctl::eval
