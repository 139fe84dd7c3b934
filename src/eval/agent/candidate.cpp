#include "eval/agent/candidate.h"

#include "base/sha256.h"
#include "eval/agent/runtime.h"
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
constexpr auto customizer_path = "/installed-agent/start/sitecustomize.py";
constexpr auto customizer = R"(import os
for name in ("PYTHONPATH", "PYTHONSAFEPATH"):
    os.environ[name] = os.environ.pop("TASK_" + name, os.environ.get(name, ""))
    if not os.environ[name]:
        del os.environ[name]
)";

bool succeeds(group::ServiceContainer& container, const std::string& line, const std::string& user = {}) {
  return container.run({"bash", "-c", line}, {.user = user}).ok();
}

void provide_python(group::ServiceContainer& builder, bool needs_pip) {
  if (succeeds(builder, needs_pip ? "python3 -m pip --version" : "python3 --version")) return;
  builder.attach().install_tool({.name = "python", .packages = {{"default", {"python3", "python3-pip"}}}},
                                builder.stop);
}

class Candidate final : public Agent {
 public:
  Candidate(const AgentSettings& settings, const EvalOptions& options, const std::vector<fs::path>& others)
      : command_(options.command),
        is_callers_(settings.is_for_bridge),
        runtime_(settings),
        bare_python_(settings) {
    name = "candidate";
    if (!options.candidate.empty()) {
      const auto files = list_candidate_files(options.candidate, others);
      dependencies_ = check_candidate(files, command_);
      digest = digest_of(files);
      files_.emplace(files, settings.context->state.path());
    }
    if (!command_.empty()) digest = "sha256:" + sha256_hex(digest + "\n" + command_);
    version = digest;
  }

  // Only a dependency that is a path needs the candidate's own files.
  void prepare(const std::stop_token& stop) override {
    if (dependencies_.empty()) return;
    const auto requirements = join(dependencies_, "\n") + "\n";
    const bool has_path = std::ranges::any_of(dependencies_, [](const std::string& one) {
      return one.starts_with('.') || contains(one, "file:") || (contains(one, "/") && !contains(one, "://"));
    });
    const auto install = [&](group::ServiceContainer& builder) {
      provide_python(builder, true);
      builder.make_folder(project_path);
      if (has_path && files_) builder.put(project_path, files_->stream());
      builder.write("/tmp/requirements.txt", requirements);
      run_install_line(builder, std::string{"cd "} + project_path +
                                    " && python3 -m pip install --no-cache-dir --disable-pip-version-check "
                                    "-r /tmp/requirements.txt --target " +
                                    runtime_packages);
    };
    runtime_.add(
        {"the candidate's dependencies", requirements + (has_path ? digest : ""), install, is_callers_},
        stop);
  }

  [[nodiscard]] std::vector<Mount> mounts() const override { return runtime_.mounts(); }

  void install(group::ServiceContainer& container, const std::string& user) const override {
    if (files_) container.put(project_path, files_->stream());
    container.write(script_path, embedded::candidate_script());
    container.write(customizer_path, customizer);
    runtime_.complete(container);
    if (command_.empty() && dependencies_.empty() &&
        !succeeds(container, "type python || type python3", user))
      bare_python(container.stop).copy_to(container);
  }

  void solve(const TrialContext& trial, group::ServiceContainer& container,
             const TaskEnvironment& environment, const Step& step) const override {
    container.write(prompt_path, step.instruction);
    auto phase = step.agent;
    phase.env = environment.hints;
    if (!model.empty()) phase.env["CANDIDATE_MODEL"] = model;
    run_to_success(trial, container, std::move(phase),
                   std::string{"bash "} + script_path + " " + shell_quote(command_));
  }

 private:
  // Most images have a Python, so this one is made only when a trial needs it, and tried only once.
  const Runtime& bare_python(const std::stop_token& stop) const {
    const std::scoped_lock lock{mutex_};
    if (!why_no_python_) {
      try {
        bare_python_.add({"Python", "Python alone", [](auto& builder) { provide_python(builder, false); }},
                         stop);
        why_no_python_ = "";
      } catch (const std::exception&) {
        why_no_python_ = current_failure().what();
      }
    }
    if (why_no_python_->empty()) return bare_python_;
    throw Failure{Fault::runtime,
                  "the task's image has no Python, and none could be brought: " + *why_no_python_};
  }

  std::string command_;
  bool is_callers_;
  std::optional<Bundle> files_;
  /// Each entry is a line of a requirements.txt.
  Words dependencies_;
  Runtime runtime_;
  mutable std::mutex mutex_;
  mutable Runtime bare_python_;
  /// It is empty once `bare_python_` is made.
  mutable std::optional<std::string> why_no_python_;
};

}  // namespace

Words check_candidate(const HostFiles& files, const std::string& command) {
  const auto find_file = [&](const char* path) {
    return std::ranges::find_if(files, [&](const HostFile& file) {
      return file.entry.path == path && file.entry.kind == tree::Kind::file;
    });
  };
  if (command.empty() && find_file("main.py") == files.end())
    fail(ErrorCode::invalid_argument, "the candidate has no file main.py at its top",
         "give the folder that holds it, or a --command");
  const auto project = find_file("pyproject.toml");
  if (project == files.end()) return {};
  const auto json = parse_toml(read_task_file(project->source, files.front().source), "pyproject.toml");
  try {
    return wire::Fields{json, ErrorCode::invalid_argument}.object("project").texts("dependencies");
  } catch (const Error& error) {
    fail(error.code(), std::string{"pyproject.toml: "} + error.what(), error.hint());
  }
}

std::unique_ptr<Agent> make_candidate(const AgentSettings& settings, const EvalOptions& options,
                                      const std::vector<fs::path>& others, const std::string& model) {
  auto candidate = std::make_unique<Candidate>(settings, options, others);
  candidate->model = model;
  return candidate;
}

}  // namespace eval
}  // namespace sandboxctl
