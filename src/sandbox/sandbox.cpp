#include <unistd.h>

#include <sandboxctl/sandbox.h>

#include "base/text.h"
#include "client/copy.h"
#include "client/files.h"
#include "sandbox/cluster/fit.h"
#include "sandbox/fork.h"
#include "sandbox/keeper.h"
#include "sandbox/labels.h"
#include "sandbox/skills.h"
#include "sandbox/snapshot.h"
#include "sandbox/tools.h"
#include "sandbox/work.h"

namespace sandboxctl {
namespace {

wire::CommandRequest request_for(wire::CommandKind kind, const CommandOptions& options) {
  wire::CommandRequest request{.kind = kind,
                               .session = options.session,
                               .user = options.user,
                               .cwd = options.cwd,
                               .env = options.env,
                               .timeout = options.timeout,
                               .sensitive = options.sensitive,
                               .has_input = !options.input.empty() || options.input_fd >= 0};
  if (options.terminal) {
    request.terminal = options.terminal->size();
    request.terminal_type = options.terminal->type();
  }
  return request;
}

sandbox::Work work_of(const Sandbox::State& state) {
  auto holder = state.host->find_work(state.container);
  return {*state.host, holder ? std::move(*holder) : state.host->find_again(state.container)};
}

}  // namespace

Sandbox::Sandbox(std::unique_ptr<State> state) : state_(std::move(state)) {}

Sandbox::Sandbox(Sandbox&& other) noexcept = default;

Sandbox& Sandbox::operator=(Sandbox&& other) noexcept {
  Sandbox replaced{std::move(other)};
  std::swap(state_, replaced.state_);
  return *this;
}

Sandbox::~Sandbox() { close(); }

void Sandbox::close() {
  if (!state_ || state_->owner != ::getpid()) return;
  const auto& host = *state_->host;
  host.clean_up([&] {
    const auto unsaved = sandbox::describe_unsaved(host, state_->container);
    if (!unsaved.empty()) host.tell(EventLevel::warning, "dropping " + unsaved + " of " + in_quotes(name()));
  });
  host.clean_up([&] { stop({.force = true}); });
}

const std::string& Sandbox::name() const { return state_->name; }

SandboxInfo Sandbox::info() const {
  return state_->host->inspect(state_->host->find_again(state_->container));
}

std::string Sandbox::logs() const { return state_->host->engine->logs(info().container_id); }

Result Sandbox::shell(std::string_view line, const CommandOptions& options) {
  if (!options.user.empty() || !options.cwd.empty() || !options.env.empty()) {
    fail(ErrorCode::invalid_argument, "a shell command takes no user, cwd or env",
         "use exec, or cd and export in the command");
  }
  auto request = request_for(wire::CommandKind::shell, options);
  request.line = line;
  return state_->client->run(request, options);
}

Result Sandbox::exec(const std::vector<std::string>& argv, const CommandOptions& options) {
  auto request = request_for(wire::CommandKind::exec, options);
  request.argv = argv;
  return state_->client->run(request, options);
}

void Sandbox::close_session(const std::string& session) {
  wire::validate_name(session, "session name");
  state_->client->call({.method = "DELETE", .target = "/v1/sessions/" + session});
}

Process Sandbox::spawn(const std::vector<std::string>& argv, const ProcessOptions& options) {
  const wire::CommandRequest request{.kind = wire::CommandKind::exec,
                                     .argv = argv,
                                     .user = options.user,
                                     .cwd = options.cwd,
                                     .env = options.env,
                                     .timeout = options.timeout,
                                     .sensitive = options.sensitive,
                                     .terminal = options.terminal};
  wire::validate(request);
  const auto reply = state_->client->call(
      {.method = "POST", .target = "/v1/processes", .body = encode(request, wire::Delivery::background)});
  return process(wire::decode_process(reply.body).id);
}

Process Sandbox::process(std::uint64_t id) const { return {state_->client, id}; }

std::vector<ProcessInfo> Sandbox::processes() const {
  return wire::decode_processes(state_->client->call({.target = "/v1/processes"}).body);
}

std::string Sandbox::read_file(const std::string& path, const FileOptions& options) const {
  std::string content;
  const auto collect = [&](std::string_view bytes) {
    if (content.size() + bytes.size() > options.max_size) {
      fail(ErrorCode::limit_exceeded, in_quotes(path) + " is larger than " + format_size(options.max_size),
           "read it into a sink, or raise max_size");
    }
    content += bytes;
  };
  read_file(path, collect, options);
  return content;
}

void Sandbox::read_file(const std::string& path, const Sink& sink, const FileOptions& options) const {
  client::read_file(*state_->client, path, sink, options);
}

void Sandbox::write_file(const std::string& path, std::string_view content, const FileOptions& options) {
  write_file(path, client::source_of(content), options);
}

void Sandbox::write_file(const std::string& path, const Source& source, const FileOptions& options) {
  client::write_file(*state_->client, path, source, options);
}

FileInfo Sandbox::stat(const std::string& path, const FileOptions& options) const {
  return client::stat_file(*state_->client, path, options);
}

std::vector<FileInfo> Sandbox::list(const std::string& path, const FileOptions& options) const {
  return client::list_files(*state_->client, path, options);
}

void Sandbox::remove(const std::string& path, const FileOptions& options) {
  client::remove_file(*state_->client, path, options);
}

void Sandbox::copy_in(const std::filesystem::path& host, const std::string& guest,
                      const CopyOptions& options) {
  client::copy_in(*state_->client, host, guest, options);
}

void Sandbox::copy_out(const std::string& guest, const std::filesystem::path& host,
                       const CopyOptions& options) const {
  client::copy_out(*state_->client, guest, host, options);
}

Forward Sandbox::forward(Port port) const { return {state_->client, port, state_->host->tell}; }

Diff Sandbox::diff(const DiffOptions& options) const { return work_of(*state_).diff(options); }

Diff Sandbox::apply(const ApplyOptions& options) { return work_of(*state_).apply(options); }

std::vector<FetchedRef> Sandbox::fetch() { return work_of(*state_).fetch(); }

SavedWork Sandbox::save_work() {
  return sandbox::has_tracked_mounts(state_->container) ? work_of(*state_).save() : SavedWork{};
}

std::string Sandbox::snapshot(const std::string& reference) {
  sandbox::refuse_on_cluster(*state_->host, "a snapshot", "take the files with 'sandboxctl cp'");
  return sandbox::snapshot(*state_, reference);
}

std::vector<Sandbox> Sandbox::fork(std::size_t count, const ForkOptions& options) {
  sandbox::refuse_on_cluster(*state_->host, "a fork",
                             "start others, and bring the files with 'sandboxctl cp'");
  return sandbox::fork(*state_, count, options);
}

void Sandbox::install_tool(const Tool& tool, const std::stop_token& stop) {
  sandbox::install_tool(*state_, tool, stop);
}

void Sandbox::uninstall_tool(const std::string& name, const std::stop_token& stop) {
  sandbox::uninstall_tool(*state_, name, stop);
}

std::vector<Skill> Sandbox::skills() const { return sandbox::find_skills(*this, state_->host->tell); }

void Sandbox::detach() {
  if (state_->owner != ::getpid()) return;
  sandbox::make_keeper(*state_->host, state_->container);
  if (state_->lease) state_->client->call({.method = "DELETE", .target = "/v1/lease"});
  state_->host->folder_of(state_->container).drop_claim();
  state_->owner = 0;
  if (state_->lease) state_->lease->end();
}

void Sandbox::stop(const StopOptions& options) {
  sandbox::stop(*state_->host, state_->container, options);
  state_->owner = 0;
  if (state_->lease) state_->lease->end();
}

}  // namespace sandboxctl
