#include <unistd.h>

#include <sandboxctl/sandbox.h>

#include "api/skills.h"
#include "backend/labels.h"
#include "base/text.h"
#include "client/copy.h"
#include "client/files.h"
#include "lifecycle/gateway/process.h"
#include "lifecycle/group/sidecars.h"
#include "lifecycle/snapshot.h"
#include "lifecycle/stop.h"
#include "lifecycle/tools.h"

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
                               .has_input = !options.input.empty() || options.input_fd >= 0,
                               .detachable = options.detachable};
  if (options.terminal) {
    request.terminal = options.terminal->size();
    request.terminal_type = options.terminal->type();
  }
  return request;
}

// The caller may keep the object long after its sandbox has gone.
void release_descriptors(Sandbox::State& state) {
  for (const auto& sidecar : state.sidecars) release_descriptors(*sidecar);
  if (state.owner.exchange(0) != 0) state.owner_lock.reset();
  if (state.lease) state.lease->end();
  state.client->close_idle_connections();
  // A manager that is still in use keeps its connections for the next start.
  if (state.context.use_count() == 1) state.context->backend->close_idle_connections();
}

void let_go(Sandbox::State& state) {
  if (state.lease) state.client->end_lease();
  state.context->folder_of(state.container).drop_owner_lock();
  state.owner = 0;
  if (state.lease) state.lease->end();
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
  state_->context->clean_up([&] {
    lifecycle::close(*state_->context, state_->container);
    release_descriptors(*state_);
  });
}

const std::string& Sandbox::name() const { return state_->name; }

SandboxInfo Sandbox::info() const {
  return state_->context->inspect(state_->context->find_again(state_->container));
}

std::string Sandbox::logs() const { return lifecycle::logs_of(*state_->context, state_->container); }

Sandbox Sandbox::service(const std::string& name) const {
  return Sandbox{lifecycle::attach_service(*state_, name)};
}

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
  if (request.user.empty()) request.user = state_->default_user;
  return state_->client->run(request, options);
}

void Sandbox::close_session(const std::string& session) {
  wire::validate_name(session, "session name");
  state_->client->close_session(session);
}

Process Sandbox::spawn(const std::vector<std::string>& argv, const ProcessOptions& options) {
  const wire::CommandRequest request{.kind = wire::CommandKind::exec,
                                     .argv = argv,
                                     .user = options.user.empty() ? state_->default_user : options.user,
                                     .cwd = options.cwd,
                                     .env = options.env,
                                     .timeout = options.timeout,
                                     .sensitive = options.sensitive,
                                     .terminal = options.terminal};
  wire::validate(request);
  return process(state_->client->spawn(request).id);
}

Process Sandbox::process(std::uint64_t id) const { return {state_->client, id}; }

std::vector<ProcessInfo> Sandbox::processes() const { return state_->client->processes(); }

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

Forward Sandbox::forward(Port port) const { return {state_->client, port, state_->context->emit}; }

std::string Sandbox::snapshot(const std::string& reference) {
  return lifecycle::snapshot(*state_, reference);
}

void Sandbox::install_tool(const Tool& tool, const std::stop_token& stop) {
  lifecycle::install_tool(*state_, tool, stop);
}

void Sandbox::uninstall_tool(const std::string& name, const std::stop_token& stop) {
  lifecycle::uninstall_tool(*state_, name, stop);
}

std::vector<Skill> Sandbox::skills() const { return lifecycle::find_skills(*this, state_->context->emit); }

void Sandbox::detach() {
  if (state_->owner != ::getpid()) return;
  // A sandbox that is still owned takes its sidecars with it.
  for (const auto& sidecar : state_->sidecars) let_go(*sidecar);
  let_go(*state_);
}

void Sandbox::stop(const StopOptions& options) {
  lifecycle::stop(*state_->context, state_->container, options);
  release_descriptors(*state_);
}

}  // namespace sandboxctl
