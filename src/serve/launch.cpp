#include "serve/launch.h"

#include "backend/labels.h"
#include "base/alarm.h"
#include "lifecycle/start.h"
#include "serve/limits.h"
#include "serve/network.h"

namespace sandboxctl {
namespace embedded {
std::string_view e2b_user_script();
std::string_view code_interpreter_script();
}  // namespace embedded

namespace serve {
namespace {

// A sandbox's own ttl ends it only if the server is down, so it must come after the server's limit.
constexpr std::chrono::minutes grace_of_ttl{5};

provision::InstallStep user_step(bool home_was_used) {
  auto step = provision::adoption_of("user");
  step.files.push_back({"complete", std::string{embedded::e2b_user_script()}});
  step.script += " && bash complete";
  if (home_was_used) step.env["HOME_WAS_USED"] = "1";
  return step;
}

// The client's variables stay out of the spec, where they would reach root's commands and name a proxy to let
// through.
Spec spec_for(const Settings& settings, const SandboxRecord& record, Purpose purpose) {
  const auto& blueprint = record.blueprint;
  if (blueprint.needs_root && !settings.allows_root())
    fail(ErrorCode::permission_denied,
         "the template was made with root's rights, which this server no longer gives", "make it again");
  auto spec = settings.spec;
  spec.name = record.name;
  spec.durable = purpose == Purpose::client;
  spec.ttl = (spec.durable ? settings.lifetime() : limits::build) + grace_of_ttl;
  if (!blueprint.image.empty()) {
    spec.image = blueprint.image;
    spec.build = spec.build_target = "";
    spec.build_args = {};
    spec.build_secrets = {};
  }
  if (blueprint.is_clients) spec.pull = PullPolicy::never;
  if (blueprint.has_interpreter) spec.tools.push_back(load_tool("code-interpreter"));
  if (blueprint.cpus > 0) spec.cpus = blueprint.cpus;
  if (blueprint.memory_mib > 0) spec.memory = static_cast<std::uint64_t>(blueprint.memory_mib) * MiB;
  if (purpose == Purpose::build) {
    spec.workdir.clear();
    spec.mounts.clear();
  }
  for (const auto& [guest, name] : record.mounts)
    spec.mounts.emplace_back(settings.mounts.at(name)).guest = guest;
  restrict_network(spec, record);
  return spec;
}

lifecycle::StartRequest request_for(const Settings& settings, const Spec& spec, bool is_clients,
                                    const std::stop_token& stop) {
  const auto& context = *settings.context;
  lifecycle::StartRequest request{settings.context, lifecycle::resolve(context, spec), stop};
  lifecycle::admit_start(request);
  request.base = lifecycle::find_base_image(context, request.spec, stop);
  // The agent has the same ids whichever mounts a client picks, so that a snapshot's home stays its own.
  auto all_mounts = settings.spec.mounts;
  for (const auto& offer : settings.mounts) all_mounts.push_back(offer.second);
  if (!spec.root)
    request.base.agent =
        workspace::agent_identity(all_mounts, backend::read_image_labels(request.base.image.labels).agent);
  // A builder has the open network, so a client's image never runs in one.
  if (!is_clients) {
    request.base.steps = {user_step(false)};
    lifecycle::prepare_base_image(request);
  }
  request.spec.image = request.base.reference;
  return request;
}

}  // namespace

void prepare_images(const Settings& settings, const std::stop_token& stop) {
  request_for(settings, settings.spec, false, stop);
  for (const auto& offer : settings.images)
    request_for(settings, spec_for(settings, {.blueprint = {.image = offer.second}}, Purpose::client), false,
                stop);
}

Sandbox launch(const Settings& settings, const SandboxRecord& record, Purpose purpose,
               const std::stop_token& stop) {
  const bool is_clients = record.blueprint.is_clients;
  Sandbox sandbox{
      lifecycle::launch(request_for(settings, spec_for(settings, record, purpose), is_clients, stop))
          ->finish()};
  // prepare.sh has run again, and has removed every other account with the agent's id.
  if (is_clients)
    provision::Installer{*Sandbox::State::of(sandbox).client, [](EventLevel, std::string_view) {}, stop}
        .install(user_step(true));
  apply_rules(settings, record);
  return sandbox;
}

std::string folder_of(const Spec& spec) {
  const auto mount =
      std::ranges::find_if(spec.mounts, [](const Mount& one) { return is_directory(one.host); });
  return spec.workdir.empty() && mount != spec.mounts.end() ? mount->guest : spec.workdir;
}

CommandOptions options_of(const Settings& settings, const Blueprint& blueprint) {
  if (!blueprint.user.empty() && blueprint.user != "user" && !settings.allows_root())
    fail(ErrorCode::permission_denied, "the template runs as " + in_quotes(blueprint.user),
         "have the server started with --sudo");
  const auto folder = blueprint.workdir.empty() ? folder_of(settings.spec) : blueprint.workdir;
  return {.user = blueprint.user.empty() ? settings.default_user() : blueprint.user,
          .cwd = folder.empty() ? "~" : folder,
          .env = blueprint.env};
}

void start_programs(const Settings& settings, Sandbox& sandbox, const Blueprint& blueprint,
                    const std::stop_token& stop) {
  auto options = options_of(settings, blueprint);
  const ProcessOptions in_background{.user = options.user, .cwd = options.cwd, .env = options.env};
  if (blueprint.has_interpreter) {
    const auto interpreter = sandbox.spawn(
        {"python3", "-I", "-c", std::string{embedded::code_interpreter_script()}}, in_background);
    sandbox.wait_for_port(interpreter_port, {.process = interpreter, .stop = stop});
  }
  std::optional<Process> started;
  if (!blueprint.start_command.empty())
    started = sandbox.spawn({"bash", "-c", blueprint.start_command}, in_background);
  if (blueprint.ready_command.empty()) return;
  options.stop = stop;
  options.max_output = KiB;
  const Deadline deadline{limits::readiness};
  const bool is_ready = poll_until(deadline, [&] {
    throw_if_cancelled(stop);
    if (const auto ended = started ? started->info().result : std::nullopt; ended && !ended->ok())
      fail(ErrorCode::start_failed, "the template's start command has ended with status " +
                                        std::to_string(ended->exit_code) + "\n" +
                                        started->read(0, {}, Stream::err).data.substr(0, 4 * KiB));
    return sandbox.exec({"bash", "-c", blueprint.ready_command}, options).ok();
  });
  if (!is_ready)
    fail(ErrorCode::start_failed,
         "the template's ready command did not succeed in " + format_duration(limits::readiness));
}

}  // namespace serve
}  // namespace sandboxctl
