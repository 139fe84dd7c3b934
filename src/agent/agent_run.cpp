// This file starts a sandbox for an agent, or brings back that of its last run.
#include <fcntl.h>
#include <sys/file.h>

#include <sandboxctl/text.h>

#include "agent/history.h"
#include "agent/model_policy.h"
#include "agent/program.h"
#include "backend/labels.h"
#include "base/sha256.h"
#include "base/text.h"
#include "lifecycle/gateway/admission.h"
#include "lifecycle/image/base_image.h"
#include "lifecycle/work/access.h"
#include "lifecycle/work/session.h"
#include "spec/resolve.h"

namespace sandboxctl {

struct AgentRun::State {
  std::shared_ptr<const Manager::Context> context;
  agent::Agent agent;
  agent::RunHistory history;
  agent::RunNote note;
  Sandbox sandbox;
  /// While this is held, no other run takes the sandbox.
  UniqueFd lock;
  std::string command{};

  [[nodiscard]] std::string conversation_folder() {
    return sandbox.exec({"sh", "-c", R"(printf %s "$HOME")"}).out + "/" + agent.conversation;
  }
};

namespace agent {
namespace {

constexpr auto script_path = "/opt/agents/start.bash";
constexpr auto public_hosts_policy = "allow: [{host: '*', methods: '*', encoded_slashes: true}]";

std::filesystem::path folder_of(const AgentOptions& options) {
  return options.spec.mounts.empty() ? "." : options.spec.mounts.front().host;
}

// The name only picks the sandbox, and the work's fate is settled anew at each end.
std::string digest_of_settings(const AgentOptions& options) {
  auto spec = options.spec;
  spec.name.clear();
  spec.discard_work = false;
  std::vector<std::string> parts{
      encode(state::Record{.spec = spec}),    lifecycle::installation_recipe(spec),
      spec.policy.value_or(Policy{}).text,    join(spec.providers, " "),
      spec.bridge.value_or(BridgeLink{}).url, options.allows_public_hosts ? "public" : ""};
  parts.insert(parts.end(), spec.init.begin(), spec.init.end());
  for (const auto* pairs : {&spec.env, &spec.variables, &spec.build_args}) {
    for (const auto& [name, value] : *pairs) parts.insert(parts.end(), {name, value});
  }
  if (spec::has_project(spec)) {
    parts.insert(parts.end(),
                 {spec.devcontainer, spec.service, join(spec.profiles, " "), join(spec.skipped_keys, " ")});
    parts.insert(parts.end(), spec.compose.begin(), spec.compose.end());
  }
  return sha256_hex(join(parts, "\n"));
}

Policy default_policy(const AgentOptions& options) {
  if (options.allows_public_hosts) return {public_hosts_policy};
  return {options.spec.network == "none" ? "" : registries_policy};
}

// A bad value or a missing login is refused here, before the program is downloaded.
Spec spec_for(const Agent& agent, const AgentOptions& options) {
  auto spec = options.spec;
  if (spec.network == "open" || (options.allows_public_hosts && spec.policy))
    fail(ErrorCode::invalid_argument, "an agent reaches only what its policy allows",
         "leave out --network, and name the hosts in a file for --policy");
  if (spec.mounts.empty()) spec.mounts.push_back({"."});
  for (auto& mount : spec.mounts) {
    if (mount.mode == MountMode::automatic) mount.mode = MountMode::cow;
  }
  if (!spec.policy) spec.policy = default_policy(options);
  if (!spec.model_policy && !lifecycle::rules_of(spec).inference)
    spec.model_policy = find_model_policy(agent, options.model);
  spec.env.insert(agent.env.begin(), agent.env.end());
  if (agent.installation) spec.tools.push_back(*agent.installation);
  spec.source_files.insert(spec.source_files.end(), agent.source_files.begin(), agent.source_files.end());
  spec.durable = true;
  spec::check_values(spec);
  return spec;
}

// An engine on another machine cannot mount the program, and is sent a copy.
Sandbox start_with_program(const Manager& manager, const Manager::Context& context, const Agent& agent,
                           Spec spec, const std::stop_token& stop) {
  if (!agent.program) return manager.start(spec, stop);
  const auto program = mount_of_program(*agent.program, spec.platform, context.emit, stop);
  spec.mounts.push_back(program);
  if (context.backend->local_path()) return manager.start(spec, stop);
  lifecycle::keep_secrets_out(spec, lifecycle::rules_of(spec));
  spec.mounts.pop_back();
  auto sandbox = manager.start(spec, stop);
  const bool is_folder = is_directory(program.host);
  const auto folder = is_folder ? program.guest : std::filesystem::path{program.guest}.parent_path().string();
  sandbox.exec({"install", "-d", "-m", "1777", folder}, {.user = "root"});
  sandbox.copy_in(is_folder ? program.host / "." : program.host, program.guest, {.stop = stop});
  return sandbox;
}

std::string command_for(const AgentOptions& options, bool has_conversation) {
  std::vector<std::string> words{options.prompt ? "headless" : "terminal", options.prompt.value_or(""),
                                 options.model, has_conversation ? "yes" : ""};
  words.insert(words.end(), options.arguments.begin(), options.arguments.end());
  std::ranges::transform(words, words.begin(), shell_quote);
  return std::string{R"("$BASH" )"} + script_path + " " + join(words, " ");
}

UniqueFd lock_run(const Manager::Context& context, const RunNote& note) {
  auto lock = open_file(context.state.of(note.instance).path() / "agent.lock", O_RDWR | O_CREAT, 0600);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  fail(ErrorCode::conflict, "the agent is at work in " + in_quotes(note.sandbox),
       "wait for that run, or start another with --new");
}

// The settings of a sandbox cannot change, and a flag must not be ignored.
void require_same_settings(const RunNote& earlier, const RunNote& wanted) {
  const bool has_other_flags =
      wanted.settings != earlier.settings && wanted.settings != digest_of_settings({});
  if (!has_other_flags && wanted.login == earlier.login) return;
  fail(ErrorCode::conflict,
       in_quotes(earlier.sandbox) + " was started with " +
           (has_other_flags ? "other settings" : "another login"),
       "go on as it was started; or take its work with 'sandboxctl merge " + earlier.sandbox +
           "' and stop it, which keeps the conversation");
}

bool has_conversation(AgentRun::State& run) try {
  return !run.agent.conversation.empty() && !run.sandbox.list(run.conversation_folder()).empty();
} catch (const FileError&) {
  return false;
}

}  // namespace
}  // namespace agent

EarlierRun Manager::find_earlier_run(const AgentOptions& options) const {
  const agent::RunHistory history{*context_, agent::load_agent(options.agent).name,
                                  agent::folder_of(options)};
  return {history.find_sandbox(options.spec.name).value_or(agent::RunNote{}).sandbox,
          history.has_conversation()};
}

AgentRun Manager::start_agent(const AgentOptions& options, const std::stop_token& stop) const {
  using namespace agent;
  const auto agent = load_agent(options.agent);
  const RunHistory history{*context_, agent.name, folder_of(options)};
  const auto earlier = options.continues ? history.find_sandbox(options.spec.name) : std::nullopt;
  if (options.continues && !earlier && !history.has_conversation())
    fail(ErrorCode::not_found, agent.name + " has no earlier run in this folder", "leave out --continue");
  const bool has_own_model = earlier && earlier->login.empty();
  auto spec = has_own_model ? Spec{} : spec_for(agent, options);
  RunNote note{.settings = digest_of_settings(options),
               .login = spec.model_policy ? sha256_hex(spec.model_policy->text) : ""};
  UniqueFd lock;
  if (earlier) {
    require_same_settings(*earlier, note);
    note = *earlier;
    lock = lock_run(*context_, note);
  }
  auto sandbox = earlier ? resume(note.sandbox) : start_with_program(*this, *context_, agent, spec, stop);
  auto run = std::make_unique<AgentRun::State>(
      AgentRun::State{context_, agent, history, note, std::move(sandbox), std::move(lock)});
  run->sandbox.write_file(script_path, start_script(agent), {.user = "root"});
  if (!earlier) {
    run->note.sandbox = run->sandbox.name();
    run->note.instance = instance_of(context_->find(run->note.sandbox)).value_or("");
    run->lock = lock_run(*context_, run->note);
    if (options.continues) history.restore_conversation(run->sandbox, run->conversation_folder());
    history.save(run->note);
    run->sandbox.detach();
  }
  run->command = command_for(options, options.continues && has_conversation(*run));
  return AgentRun{std::move(run)};
}

AgentRun::AgentRun(std::unique_ptr<State> state) : state_(std::move(state)) {}
AgentRun::AgentRun(AgentRun&& other) noexcept = default;
AgentRun& AgentRun::operator=(AgentRun&& other) noexcept = default;
AgentRun::~AgentRun() = default;

Sandbox& AgentRun::sandbox() const { return state_->sandbox; }

const std::string& AgentRun::command() const { return state_->command; }

std::optional<std::uint64_t> AgentRun::terminal() const {
  for (const auto& process : state_->sandbox.processes()) {
    if (process.has_terminal && !process.result && contains(process.command, agent::script_path))
      return process.id;
  }
  return std::nullopt;
}

std::string AgentRun::finish() {
  lifecycle::WorkAccess access{*state_->context, state_->note.sandbox};
  if (access.is_running()) access.client().end_all_processes();
  return access.tracked().empty() ? "" : access.count().text;
}

void AgentRun::save_conversation() {
  if (state_->agent.conversation.empty()) return;
  state_->history.save_conversation(state_->sandbox, state_->conversation_folder());
}

void AgentRun::keep() {
  state_->history.save(state_->note);
  const auto& context = *state_->context;
  const auto container = context.find(state_->note.sandbox);
  if (lifecycle::keeps_files_at_end(context, container)) context.backend->stop(container.id);
}

}  // namespace sandboxctl
