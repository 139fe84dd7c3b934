#include "serve/build_steps.h"

#include <fcntl.h>

#include "archive/tar_reader.h"
#include "base/alarm.h"
#include "base/random.h"
#include "base/text.h"
#include "serve/launch.h"
#include "serve/limits.h"

namespace sandboxctl {
namespace embedded {
std::string_view e2b_step_script();
}

namespace serve {
namespace {

class StepRunner {
 public:
  StepRunner(const Settings& settings, Sandbox& sandbox, Blueprint& blueprint, const BuildProgress& progress,
             std::stop_token stop)
      : settings_(settings),
        sandbox_(sandbox),
        blueprint_(blueprint),
        progress_(progress),
        stop_(std::move(stop)) {}

  void run(BuildStep step) {
    auto& words = step.arguments;
    const auto shown = step.type + " " + join(words, " ");
    const auto expanded = [&](const std::string& text) {
      return contains(text, "$") ? helper(shown, "", {"expand", text}) : text;
    };
    progress_.log(shown);
    if (step.type == "ENV") {
      for (std::size_t at = 0; at < words.size(); at += 2)
        blueprint_.env[words[at]] = expanded(words[at + 1]);
      return;
    }
    words.resize(4);
    const auto user = options_of(settings_, blueprint_).user;
    if (step.type == "RUN") execute(shown, {"bash", "-c", words[0]}, options_as(words[1]));
    if (step.type == "WORKDIR")
      blueprint_.workdir = helper(shown, "0", {"workdir", expanded(words[0]), user});
    if (step.type == "COPY") {
      helper(shown, "0",
             {"copy", upload(step.archive), words[0], expanded(words[1]),
              words[2].empty() ? user : expanded(words[2]), words[3]});
    }
    if (step.type != "USER") return;
    words[0] = expanded(words[0]);
    helper(shown, "0", {"user", words[0]});
    // The folder that was the last user's home stays the working folder.
    blueprint_.workdir = helper(shown, "", {"workdir", ".", user});
    blueprint_.user = words[0];
  }

 private:
  [[nodiscard]] CommandOptions options_as(const std::string& user) const {
    auto options = options_of(settings_, blueprint_);
    if (options.cwd == "~") options.cwd = settings_.spec.root ? "/root" : "/home/user";
    if (!user.empty()) options.user = user;
    options.timeout.reset();
    options.stop = stop_;
    options.on_output = [this](Stream, std::string_view bytes) { progress_.log(bytes); };
    return options;
  }

  // Not every tar can undo a compression by itself.
  std::string upload(const fs::path& archive) {
    const auto file = open_file(archive, O_RDONLY);
    archive::Decompressor plain{archive::input_from(std::bind_front(read_or_fail, file.get())),
                                "build again"};
    auto path = "/tmp/sandboxctl-copy-" + random_hex(8);
    sandbox_.write_file(path, std::bind_front(&archive::Reader::read, &plain), {.user = "0"});
    return path;
  }

  std::string helper(const std::string& shown, const std::string& user, std::vector<std::string> words) {
    words.insert(words.begin(), {"bash", "-c", std::string{embedded::e2b_step_script()}, "step"});
    auto options = options_as(user);
    options.on_output = nullptr;
    options.max_output = 256 * KiB;
    return execute(shown, words, options).out;
  }

  Result execute(const std::string& shown, const std::vector<std::string>& argv,
                 const CommandOptions& options) {
    auto result = sandbox_.exec(argv, options);
    throw_if_cancelled(stop_);
    if (result.ok()) return result;
    fail(ErrorCode::build_failed,
         in_quotes(shown.substr(0, 200)) + " has ended with status " + std::to_string(result.exit_code),
         result.err.empty() ? "see the build's log" : result.err.substr(0, KiB));
  }

  const Settings& settings_;
  Sandbox& sandbox_;
  Blueprint& blueprint_;
  const BuildProgress& progress_;
  std::stop_token stop_;
};

// The spec's mounts will hide whatever lies at their places.
std::vector<std::string> names_below_mounts(const Settings& settings, const Sandbox& sandbox) {
  std::vector<std::string> names;
  for (const auto& mount : settings.spec.mounts) {
    try {
      for (const auto& entry : sandbox.list(mount.guest, {.user = "0", .trust_links = true}))
        names.push_back(mount.guest + "/" + entry.name);
    } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): there is no such folder
    }
  }
  return names;
}

void refuse_hidden_results(const std::vector<std::string>& before, const std::vector<std::string>& after) {
  for (const auto& name : after) {
    if (std::ranges::count(before, name) == 0)
      fail(ErrorCode::build_failed, "a folder that this server mounts would hide " + in_quotes(name),
           "put that elsewhere");
  }
}

}  // namespace

void check_step(const BuildStep& step) {
  const auto count = step.arguments.size();
  const std::map<std::string, bool> fits{{"COPY", count >= 2 && count <= 4},
                                         {"ENV", count >= 2 && count % 2 == 0},
                                         {"RUN", count == 1 || count == 2},
                                         {"USER", count == 1},
                                         {"WORKDIR", count == 1}};
  if (!fits.contains(step.type) || !fits.at(step.type))
    fail(ErrorCode::invalid_argument,
         "a build has no step " + in_quotes(step.type.substr(0, 80)) + " with " + std::to_string(count) +
             " arguments",
         "use COPY, ENV, RUN, USER and WORKDIR as the SDK writes them");
}

Blueprint run_build(const Settings& settings, const BuildPlan& plan, const BuildProgress& progress,
                    const std::stop_token& stop) {
  const Alarm alarm{stop, limits::build};
  try {
    progress.begin_step("base");
    auto blueprint = plan.base;
    auto sandbox = launch(settings, {.name = "e2b-build-" + random_hex(4), .blueprint = blueprint},
                          Purpose::build, alarm.token());
    // The spec's own folder is a mount, which a build does not have.
    if (blueprint.workdir.empty() && !folder_of(settings.spec).empty()) blueprint.workdir = "/home/user";
    const auto hidden = names_below_mounts(settings, sandbox);
    StepRunner runner{settings, sandbox, blueprint, progress, alarm.token()};
    for (std::size_t index = 0; index < plan.steps.size(); ++index) {
      progress.begin_step(std::to_string(index + 1));
      runner.run(plan.steps[index]);
    }
    progress.begin_step("finalize");
    refuse_hidden_results(hidden, names_below_mounts(settings, sandbox));
    blueprint.needs_root = true;
    if (!plan.start_command.empty()) blueprint.start_command = plan.start_command;
    if (!plan.start_command.empty() || !plan.ready_command.empty())
      blueprint.ready_command = plan.ready_command;
    sandbox.snapshot(plan.image);
    // Each sandbox starts the programs anew, so here they are only tried.
    start_programs(settings, sandbox, blueprint, alarm.token());
    return blueprint;
  } catch (const Cancelled&) {
    if (!alarm.has_timed_out()) throw;
    fail(ErrorCode::build_failed, "the build has taken over " + format_duration(limits::build),
         "split it into two templates");
  }
}

}  // namespace serve
}  // namespace sandboxctl
