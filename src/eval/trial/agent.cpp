#include "eval/trial/agent.h"

#include "eval/limits.h"
#include "eval/task/toml.h"

namespace sandboxctl {
namespace embedded {
std::string_view candidate_script();
}

namespace eval {
namespace {

// As scripts/candidate.sh has them.
constexpr auto script_path = "/installed-agent/candidate.sh";
constexpr auto project_path = "/installed-agent/project";
constexpr auto prompt_path = "/installed-agent/instruction.md";
constexpr auto requirements_path = "/installed-agent/requirements.txt";
constexpr auto customizer_path = "/installed-agent/start/sitecustomize.py";
constexpr auto customizer = R"(import os
for name in ("PYTHONPATH", "PYTHONSAFEPATH"):
    os.environ[name] = os.environ.pop("TASK_" + name, os.environ.get(name, ""))
    if not os.environ[name]:
        del os.environ[name]
)";

std::string describe_end(const Result& result) {
  return "status " + std::to_string(result.exit_code) + (result.out_of_memory ? ", out of memory" : "");
}

}  // namespace

Words check_candidate(const HostFiles& files) {
  const auto find_file = [&](const char* path) {
    return std::ranges::find_if(files, [&](const HostFile& file) {
      return file.entry.path == path && file.entry.kind == tree::Kind::file;
    });
  };
  if (find_file("main.py") == files.end())
    fail(ErrorCode::invalid_argument, "the candidate has no file main.py at its top",
         "give the folder that holds it");
  const auto project = find_file("pyproject.toml");
  if (project == files.end()) return {};
  const auto json = parse_toml(read_task_file(project->source, files.front().source), "pyproject.toml");
  try {
    return wire::Fields{json, ErrorCode::invalid_argument}.object("project").texts("dependencies");
  } catch (const Error& error) {
    fail(error.code(), std::string{"pyproject.toml: "} + error.what(), error.hint());
  }
}

Agent::Agent(const fs::path& candidate, const std::vector<fs::path>& others, const fs::path& spool_folder) {
  const auto files = list_project_files(candidate, others);
  dependencies_ = check_candidate(files);
  digest_ = digest_of(files);
  files_.emplace(files, spool_folder);
}

// Installing can run the candidate's code, so it gets no more rights than the candidate.
void Agent::install(const TrialContext& trial, group::ServiceContainer& container,
                    const std::string& user) const {
  if (!files_) return;
  container.put(project_path, files_->stream());
  container.write(script_path, embedded::candidate_script());
  container.write(customizer_path, customizer);
  if (dependencies_.empty()) return;
  container.write(requirements_path, join(dependencies_, "\n") + "\n");
  container.make_folder("/installed-agent/packages");
  const auto timeout = trial.scaled(limits::agent_setup);
  const auto result = run_logged(container, std::string{"bash "} + script_path + " install", {timeout, user},
                                 std::string{agent_logs} + "/install.txt");
  if (result.outcome == Outcome::timed_out)
    throw Failure{Fault::agent_setup_timeout,
                  "the candidate's dependencies were not installed after " + format_duration(timeout)};
  if (!result.ok())
    throw Failure{Fault::runtime, "installing the candidate's dependencies ended with " +
                                      describe_end(result) + "; see agent/install.txt"};
}

void Agent::require_runtime(group::ServiceContainer& container, const std::string& user) const {
  if (is_oracle()) return;
  const auto result = container.run({"bash", script_path, "check"}, {.user = user});
  if (!result.ok()) throw Failure{Fault::runtime, "the candidate cannot start: " + result.text(Stream::err)};
}

void Agent::solve(const TrialContext& trial, group::ServiceContainer& container,
                  const TaskEnvironment& environment, const Step& step) const {
  auto phase = step.agent;
  if (phase.timeout) phase.timeout = trial.scaled(*phase.timeout);
  if (is_oracle()) {
    container.put("/solution", trial.bundle(step.solution).stream());
  } else {
    container.write(prompt_path, step.instruction);
    phase.env = environment.hints;
  }
  const auto line = is_oracle() ? "/solution/solve.sh" : std::string{"bash "} + script_path + " run";
  const auto log = name() + ".txt";
  const auto result = run_logged(container, line, phase, std::string{agent_logs} + "/" + log);
  if (result.outcome == Outcome::timed_out)
    throw Failure{Fault::agent_timeout, "the " + name() + " was stopped after " +
                                            format_duration(phase.timeout.value_or(Duration{}))};
  if (result.ok()) return;
  // To Harbor, a solution that fails is no error.
  if (!is_oracle())
    throw Failure{Fault::agent_exit,
                  "the candidate ended with " + describe_end(result) + "; see agent/" + log};
  container.write(std::string{agent_logs} + "/exit-code.txt", std::to_string(result.exit_code));
}

}  // namespace eval
}  // namespace sandboxctl
