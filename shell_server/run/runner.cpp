#include "run/runner.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/folder.h"
#include "base/text.h"
#include "network/routing_rules.h"
#include "system/distribution.h"
#include "system/housekeeping.h"
#include "wire/limits.h"

namespace sandboxctl::server {
namespace {

std::string settings_path() { return std::string{wire::settings_folder} + "/settings.json"; }
std::string policy_path() { return std::string{wire::settings_folder} + "/guard.json"; }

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
      distribution_(read_distribution()) {}

bool Runner::awaits_network_rules() const {
  return config_.awaits_network_rules && !context_ && !has_routing_rules();
}

bool Runner::is_ready() {
  if (awaits_network_rules()) return false;
  if (context_ || read_whole_file(wire::prepared_marker).value_or("").empty()) return context_.has_value();
  open_passwd_of_podman();
  // If a restart cannot bring back the confinement, it never gets ready.
  CommandContext context{config_, image_env_};
  if (const auto kept = read_whole_file(policy_path()))
    context.apply_policy(wire::decode_guest_policy(*kept));
  context_.emplace(std::move(context));
  if (const auto kept = read_whole_file(settings_path())) context_->configure(wire::decode_settings(*kept));
  if (!config_.awaits_settings) warm_up();
  return true;
}

void Runner::warm_up() {
  if (sessions_.empty()) supervisor_.loop.post([this] { session("default").warm_up(); });
}

wire::Health Runner::health() {
  wire::Health health{.ready = is_ready(), .protocol = wire::protocol_version, .distribution = distribution_};
  health.awaits_network_rules = awaits_network_rules();
  if (health.ready) {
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

wire::Enforcement Runner::apply_policy(const wire::GuestPolicy& guest_policy) {
  if (context().has_policy())
    fail(ErrorCode::conflict, "the sandbox has a policy already", "start another for a new one");
  write_policy_files(guest_policy);
  auto enforcement = ready_context().apply_policy(guest_policy);
  if (config_.keeps_settings) replace_file(policy_path(), encode(guest_policy));
  return enforcement;
}

CommandContext& Runner::ready_context() {
  if (!is_ready() || !context_) {
    fail(ErrorCode::resource_exhausted, "the sandbox is still starting", "wait until /v1/health says ready");
  }
  return *context_;
}

JobHandle Runner::start(const wire::CommandRequest& request, JobListener& listener) {
  if (!request.after_limit) limits_.require_time_left();
  const bool is_shell = request.kind == wire::CommandKind::shell;
  const auto account = context().account(request.user);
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
  return *sessions_.emplace(name, std::make_shared<Session>(supervisor_, context())).first->second;
}

void Runner::close_session(const std::string& name) {
  if (const auto closed = sessions_.extract(name)) closed.mapped()->close();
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
