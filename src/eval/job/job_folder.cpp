#include "eval/job/job_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "eval/job/options.h"

namespace sandboxctl::eval {
namespace {

constexpr int job_format = 2;

wire::Fields of_known_format(wire::Fields fields, const fs::path& job) {
  if (fields.integer("format") >= 1 && fields.integer("format") <= job_format) return fields;
  fail(ErrorCode::unsupported, job.string() + " is of a newer format than this sandboxctl knows",
       "use a newer sandboxctl");
}

std::size_t attempts_in(const wire::Json& plan) {
  return static_cast<std::size_t>(
      wire::Fields{plan, ErrorCode::io_error}.object("config").integer("attempts"));
}

bool is_plan_of(wire::Json plan, const JobIdentity& identity) {
  if (plan["format"] != 1)
    return plan["settings"] == identity.settings && plan["tasks"] == wire::Json(identity.tasks);
  const auto& first = identity.first_fingerprint;
  return plan["fingerprint"] == (first ? first(attempts_in(plan)) : identity.settings);
}

// A job may get more tasks, as it may get more attempts.
void require_same_job(const fs::path& job, const wire::Json& plan, const JobIdentity& identity) {
  const auto refuse = [&](const std::string& what) {
    fail(ErrorCode::conflict, job.string() + " holds something else: " + what, "pick another --job-name");
  };
  wire::Fields fields{plan, ErrorCode::io_error};
  if (is_plan_of(plan, identity)) return;
  if (!fields.has("settings"))
    refuse(plan.empty() ? "it is no job" : "a job with other tasks, files or settings");
  if (fields.text("settings") != identity.settings)
    refuse(std::string{"a job with other agents, files of a candidate, or settings than these; see its "} +
           job_plan_name);
  for (const auto& [task, digest] : fields.text_map("tasks")) {
    if (!identity.tasks.contains(task)) refuse("a job that also has the task " + in_quotes(printable(task)));
    if (identity.tasks.at(task) != digest)
      refuse("a job whose task " + in_quotes(printable(task)) + " had other files");
  }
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

wire::Json read_json_file(const fs::path& file) {
  auto json = wire::Json::parse(read_whole_file(file).value_or(""), nullptr, false);
  return json.is_object() ? json : wire::Json::object();
}

wire::Json read_plan(const fs::path& job) {
  auto plan = read_json_file(job / JobFolder::plan_name);
  if (!plan.empty()) of_known_format({plan, ErrorCode::io_error}, job);
  return plan;
}

JobFolder::JobFolder(const EvalOptions& options, const JobIdentity& identity, const wire::Json& config) {
  const auto jobs = fs::weakly_canonical(fs::absolute(options.jobs));
  std::error_code error;
  if (fs::create_directories(jobs / options.job_name, error); error)
    fail_errno("make " + (jobs / options.job_name).string(), error.value());
  if (options.job_name.empty()) {
    take_new_or_unfinished(jobs, identity, options.attempts);
  } else if (!try_to_take(jobs / options.job_name)) {
    fail(ErrorCode::conflict, "the job in " + path_.string() + " is running",
         "wait for it, or pick another --job-name");
  }
  const auto plan = read_plan(path_);
  if (!is_empty(path_)) require_same_job(path_, plan, identity);
  if (const auto attempts = attempts_in(plan); attempts > options.attempts)
    fail(ErrorCode::conflict,
         "the job in " + path_.string() + " has " + std::to_string(attempts) + " attempts",
         "give --attempts with that number or more");
  wire::Fields fields{plan, ErrorCode::io_error};
  id_ = fields.text("id", random_uuid());
  started_ = fields.text("started", utc_now());
  write(plan_name, {{"format", job_format},
                    {"id", id_},
                    {"started", started_},
                    {"settings", identity.settings},
                    {"tasks", identity.tasks},
                    {"config", config}});
}

void JobFolder::take_new_or_unfinished(const fs::path& jobs, const JobIdentity& identity,
                                       std::size_t attempts) {
  for (const auto& folder : folders_in(jobs)) {
    const auto plan = read_json_file(folder / plan_name);
    if (is_plan_of(plan, identity) && attempts_in(plan) == attempts && has_trials_to_run(folder) &&
        try_to_take(folder))
      return;
  }
  for (int clashes = 0;; ++clashes) {
    const auto folder = jobs / name_by_time(clashes);
    if (fs::create_directory(folder) && try_to_take(folder)) return;
  }
}

bool JobFolder::try_to_take(const fs::path& path) {
  path_ = path;
  lock_ = open_file(path, O_RDONLY | O_DIRECTORY);
  return ::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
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
    if (!json.contains("sandboxctl")) continue;
    auto& trial =
        trials.emplace_back(read_trial(of_known_format({json.at("sandboxctl"), ErrorCode::io_error}, job)));
    trial.name = folder.filename();
    // Format 1 names the agent only in Harbor's part.
    if (trial.agent.empty())
      trial.agent = wire::Fields{json, ErrorCode::io_error}.object("agent_info").text("name");
  }
  std::ranges::sort(trials, {}, [](const TrialResult& trial) {
    return std::tie(trial.task, trial.agent, trial.model, trial.attempt);
  });
  return trials;
}

}  // namespace sandboxctl::eval
