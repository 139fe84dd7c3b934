#include "run/runner.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/atomic_file.h"
#include "base/folder.h"
#include "base/text.h"
#include "egress/trust_stores.h"
#include "network/routing_rules.h"
#include "system/distribution.h"
#include "system/housekeeping.h"
#include "system/run_states.h"
#include "wire/limits.h"

namespace sandboxctl::server {
namespace {

std::string settings_path() { return std::string{wire::settings_folder} + "/settings.json"; }
std::string policy_path() { return std::string{wire::settings_folder} + "/guard.json"; }

std::string stamps_of_own_files() {
  std::string stamps;
  for (const auto* path : {wire::server_path, wire::prepared_marker}) {
    struct stat status{};
    ::stat(path, &status);
    stamps += std::to_string(status.st_size) + " " + std::to_string(status.st_mode) + " " +
              std::to_string(status.st_mtim.tv_sec) + "." + std::to_string(status.st_mtim.tv_nsec) + " ";
  }
  return stamps;
}

void write_policy_files(const wire::GuestPolicy& guest_policy) {
  ::mkdir(wire::policy_folder, 0755);
  const auto folder = open_file(wire::policy_folder, O_RDONLY | O_DIRECTORY);
  for (const auto& [name, content] : guest_policy.files) {
    AtomicFile file{folder.get(), name, name, 0755};
    file.write(content);
    file.publish();
  }
}

}  // namespace

Runner::Runner(EventLoop& loop, const TimeLimits& limits, ProxyPort& proxy_port, wire::Config config,
               Environment image_env)
    : supervisor_(loop),
      limits_(limits),
      proxy_port_(proxy_port),
      config_(std::move(config)),
      image_env_(std::move(image_env)),
      distribution_(read_distribution()),
      session_store_(loop, [this](const std::string& name) {
        return sessions_.contains(name) ? session_state(name) : "";
      }) {
  supervisor_.on_command_end = [this] { proxy_port_.note_end_of_command(); };
}

bool Runner::awaits_network_rules() const {
  return config_.awaits_network_rules && !context_ && !has_routing_rules();
}

bool Runner::is_ready() {
  if (awaits_network_rules()) return false;
  if (context_ || read_whole_file(wire::prepared_marker).value_or("").empty()) return context_.has_value();
  open_passwd_of_podman();
  // If a restart cannot bring back the confinement, it never gets ready.
  CommandContext context{config_, image_env_};
  if (const auto kept = read_whole_file(policy_path())) enforce(wire::decode_guest_policy(*kept), context);
  context_.emplace(std::move(context));
  own_files_ = stamps_of_own_files();
  if (const auto kept = read_whole_file(settings_path())) context_->configure(wire::decode_settings(*kept));
  if (config_.lifetime.keeps_sessions) {
    for (const auto& [name, state] : SessionStore::load()) restore_session(name, state);
  }
  if (!config_.awaits_settings) warm_up();
  return true;
}

void Runner::warm_up() {
  if (!config_.is_sidecar && (sessions_.empty() || sessions_.contains("default")))
    supervisor_.loop.post([this] { session("default").warm_up(); });
}

wire::Health Runner::health() {
  wire::Health health{.ready = is_ready(), .protocol = wire::protocol_version, .distribution = distribution_};
  health.awaits_network_rules = awaits_network_rules();
  health.revision = wire::protocol_revision;
  health.is_paused = pause_ != nullptr;
  if (health.ready) {
    health.has_changed_files = stamps_of_own_files() != own_files_;
    health.workdir = context().workdir();
    health.closed_folders = context().closed_folders();
  }
  for (const auto& [path, identity] : config_.mount_identities) {
    if (file_identity(path) != identity) health.foreign_mounts.push_back(path);
  }
  return health;
}

void Runner::configure(wire::Settings settings) {
  ready_context().configure(std::move(settings));
  if (config_.keeps_settings) replace_file(settings_path(), encode(context().settings()));
  // With init lines, the host starts the shell itself, to learn whether they work.
  if (context().init_lines().empty()) warm_up();
}

wire::Enforcement Runner::enforce(const wire::GuestPolicy& guest_policy, CommandContext& context) {
  trust_gateway(guest_policy, image_env_);
  proxy_port_.serve_names(guest_policy);
  return context.apply_policy(guest_policy);
}

wire::Enforcement Runner::apply_policy(const wire::GuestPolicy& guest_policy) {
  if (context().has_policy())
    fail(ErrorCode::conflict, "the sandbox has a policy already", "start another for a new one");
  write_policy_files(guest_policy);
  auto enforcement = enforce(guest_policy, ready_context());
  if (config_.keeps_settings) replace_file(policy_path(), encode(guest_policy));
  return enforcement;
}

CommandContext& Runner::ready_context() {
  if (!is_ready() || !context_) {
    fail(ErrorCode::resource_exhausted, "the sandbox is still starting", "wait until /v1/health says ready");
  }
  return *context_;
}

void Runner::require_unpaused() const {
  if (pause_) fail(ErrorCode::conflict, "the sandbox is paused", "let it go on with 'sandboxctl resume'");
}

void Runner::end_all() {
  // Anywhere else this would kill the user's own programs.
  if (::getpid() != 1) fail(ErrorCode::unsupported, "the server is not the sandbox's first process");
  for (const auto& name : session_names()) close_session(name);
  kill_all_but_tunnels();
}

JobHandle Runner::start(const wire::CommandRequest& request, JobListener& listener) {
  if (!request.after_limit) limits_.require_time_left();
  require_unpaused();
  const bool is_shell = request.kind == wire::CommandKind::shell;
  auto account = context().account(request.user);
  if (request.is_from_envd) account.ruleset = context().agent().ruleset;
  auto label = (is_shell ? "shell " + request.session : "exec as " + account.name) + ": ";
  if (context().has_policy()) proxy_port_.note_command(label + excerpt(request, wire::longest_noted_command));
  label += describe(request);

  if (is_shell && !request.terminal) {
    auto& target = session(request.session);
    auto job = Job::create(supervisor_, listener, std::move(label), request.timeout);
    target.enqueue(job, request.line, request.has_input);
    return JobHandle{std::move(job)};
  }

  auto argv = request.argv;
  if (is_shell) {
    const auto rc = session(request.session).write_terminal_rc(request.terminal_type);
    argv = {CommandContext::bash(), "--rcfile", rc, "-i"};
    if (!request.line.empty()) argv.insert(argv.end(), {"-c", "--", request.line});
  }
  auto env = request.env;
  env.merge(
      context().environment(account, request.terminal ? std::optional{request.terminal_type} : std::nullopt));
  return launch({.account = account,
                 .cwd = context().absolute(request.cwd, account),
                 .env = std::move(env),
                 .leads_session = !request.is_from_envd || request.terminal,
                 .main = [&]() -> int { execute(argv.front(), argv); }},
                request, std::move(label), listener);
}

JobHandle Runner::start_worker(const Account& account, std::function<int()> main, JobListener& listener) {
  return launch({.account = account, .main = std::move(main)}, {.has_input = true}, "", listener);
}

JobHandle Runner::launch(Launch launch, const wire::CommandRequest& request, std::string label,
                         JobListener& listener) {
  auto wiring = request.terminal ? make_terminal(launch.account, *request.terminal)
                                 : make_pipes(launch.account, request.has_input);
  const bool is_worker = label.empty();
  const auto job = Job::create(supervisor_, listener, std::move(label), request.timeout);
  JobHandle handle{job};
  launch.tag = job->tag();
  const pid_t child =
      is_worker ? spawn(launch, wiring.theirs) : supervisor_.spawn_command(std::move(launch), wiring.theirs);
  if (is_worker) freezer().spare(child);
  job->begin(child, std::move(wiring.ours));
  supervisor_.children.watch(child, [this, job, child](int status) {
    if (WIFSTOPPED(status)) return;
    freezer().forget(child);
    job->leader_ended(status);
  });
  return handle;
}

Session& Runner::session(const std::string& name) {
  if (const auto found = sessions_.find(name); found != sessions_.end()) return *found->second;
  if (sessions_.size() >= wire::limits::sessions) {
    fail(ErrorCode::resource_exhausted,
         "the sandbox has " + std::to_string(wire::limits::sessions) + " sessions",
         "close one, or use one that exists");
  }
  const auto on_saved = [this, name] { note_session_change(name); };
  return *sessions_.emplace(name, std::make_shared<Session>(supervisor_, context(), on_saved)).first->second;
}

void Runner::note_session_change(const std::string& name) {
  if (config_.lifetime.keeps_sessions) session_store_.note_change(name);
}

void Runner::close_session(const std::string& name) {
  if (const auto closed = sessions_.extract(name)) closed.mapped()->close();
  note_session_change(name);
}

std::vector<std::string> Runner::session_names() const {
  std::vector<std::string> names;
  names.reserve(sessions_.size());
  for (const auto& session : sessions_) names.push_back(session.first);
  return names;
}

std::string Runner::session_state(const std::string& name) const {
  const auto found = sessions_.find(name);
  if (found == sessions_.end()) fail(ErrorCode::not_found, "there is no session " + in_quotes(name));
  return found->second->files().read_state();
}

void Runner::restore_session(const std::string& name, std::string_view state) {
  close_session(name);
  auto& fresh = session(name);
  if (!state.empty()) fresh.files().write_state(state);
}

}  // namespace sandboxctl::server
