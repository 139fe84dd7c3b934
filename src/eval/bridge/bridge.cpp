#include <fcntl.h>
#include <sys/file.h>

#include <sandboxctl/bridge.h>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/process.h"
#include "base/random.h"
#include "base/socket.h"
#include "eval/bridge/api.h"
#include "lifecycle/gateway/admission.h"
#include "lifecycle/sweep.h"
#include "wire/requests.h"

namespace sandboxctl {
namespace eval {
namespace {

constexpr std::string_view temporary_prefix = "bridge-";

UniqueFd try_to_lock(const fs::path& folder) {
  UniqueFd opened{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return ::flock(opened.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(opened) : UniqueFd{};
}

}  // namespace

// One bridge at a time has it. A temporary one that a killed bridge has left goes when the next is made.
class BridgeFolder {
 public:
  BridgeFolder(const fs::path& chosen, const fs::path& state) : is_temporary_(chosen.empty()) {
    const auto one_at_a_time = open_file(state, O_RDONLY | O_DIRECTORY);
    check(TEMP_FAILURE_RETRY(::flock(one_at_a_time.get(), LOCK_EX)), "lock the state folder");
    for (const auto& entry : fs::directory_iterator{state}) {
      if (entry.path().filename().string().starts_with(temporary_prefix) && try_to_lock(entry))
        fs::remove_all(entry);
    }
    path = fs::weakly_canonical(is_temporary_ ? state / (std::string{temporary_prefix} + random_hex(8))
                                              : fs::absolute(chosen));
    for (const auto* name : {"tokens", "uploads"}) {
      fs::create_directories(path / name);
      fs::permissions(path / name, fs::perms::owner_all);
    }
    lock_ = try_to_lock(path);
    if (!lock_)
      fail(ErrorCode::conflict, "another bridge is using " + path.string(),
           "end that one, or give this one another --dir");
  }
  BridgeFolder(const BridgeFolder&) = delete;
  BridgeFolder& operator=(const BridgeFolder&) = delete;
  ~BridgeFolder() {
    std::error_code left_for_the_next;
    if (is_temporary_) fs::remove_all(path, left_for_the_next);
  }

  [[nodiscard]] fs::path token_file(const std::string& caller) const { return path / "tokens" / caller; }

  [[nodiscard]] std::string token_of(const std::string& caller) const {
    if (!exists(token_file(caller))) replace_file(token_file(caller), random_hex(32));
    std::string token{trim(without_bom(read_whole_file(token_file(caller)).value_or("")))};
    if (token.size() < 16)
      fail(ErrorCode::invalid_argument,
           "the token in " + token_file(caller).string() + " is under 16 characters",
           "remove the file, to get a new one");
    return token;
  }

  // Sandboxes that outlive a bridge find the next one where they left it.
  [[nodiscard]] UniqueFd listen(std::uint16_t port) const {
    if (port == 0)
      port = parse_integer<std::uint16_t>(read_whole_file(path / "port").value_or("")).value_or(0);
    auto listener = listen_loopback(port);
    replace_file(path / "port", std::to_string(bound_port(listener.get())));
    return listener;
  }

  fs::path path;

 private:
  bool is_temporary_;
  UniqueFd lock_;
};

namespace {

fs::path make_jobs_folder(const fs::path& jobs) {
  fs::create_directories(jobs);
  return fs::canonical(jobs);
}

void check_callers(const Words& callers) {
  if (callers.empty() || callers.size() > 1000)
    fail(ErrorCode::invalid_argument, "a bridge has from 1 to 1000 callers", "name one for each sandbox");
  for (const auto& name : callers) {
    wire::validate_name(name, "name for a caller");
    if (std::ranges::count(callers, name) > 1)
      fail(ErrorCode::invalid_argument, "the caller " + in_quotes(name) + " is given twice", "keep one");
  }
}

}  // namespace

/// A bridge that has not been closed.
struct Serving {
  Serving(const std::shared_ptr<const Manager::Context>& context, const Catalog& catalog,
          const BridgeOptions& options)
      : folder(options.folder, context->state.path()),
        jobs(make_jobs_folder(options.jobs)),
        audit(jobs / "bridge.jsonl", no_secrets),
        bridge{context->without_events(), catalog, jobs, audit, JobStore{folder.path / "jobs.sqlite"}} {
    auto listener = folder.listen(options.port);
    url = "http://127.0.0.1:" + std::to_string(bound_port(listener.get()));
    audit.add({.event = "start", .subject = "the bridge at " + url, .rule = fs::absolute(options.catalog)});
    for (const auto& name : options.callers)
      callers.emplace_back(bridge, name, folder.token_of(name), folder.path / "uploads" / name);
    server.emplace(std::move(listener),
                   [this](const HttpRequest& request) { return answer(bridge, callers, request); });
  }
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;
  ~Serving() {
    for (auto& caller : callers) caller.shells.interrupt();
    server.reset();
    callers.clear();
    audit.try_to_add({.event = "stop", .subject = "the bridge at " + url});
  }

  BridgeFolder folder;
  const fs::path jobs;
  const policy::Rules no_secrets;
  policy::AuditLog audit;
  BridgeState bridge;
  std::string url;
  std::list<Caller> callers;
  std::optional<HttpServer> server;
};

}  // namespace eval

struct Bridge::State {
  std::shared_ptr<const Manager::Context> context;
  eval::Catalog catalog;
  std::filesystem::path jobs{}, folder{};
  std::string url{};
  std::vector<std::string> callers{};
  std::mutex closing{};
  std::unique_ptr<eval::Serving> serving{};
};

Bridge Manager::bridge(const BridgeOptions& options) const try {
  eval::check_callers(options.callers);
  auto state = std::make_unique<Bridge::State>();
  state->context = context_;
  state->catalog = eval::load_catalog(options.catalog);
  for (const auto& policy : state->catalog.policies) policy->read_secrets();
  for (const auto& task : state->catalog.tasks) {
    for (const auto& written : {options.jobs, options.folder}) {
      if (written.empty() || !workspace::is_within(weakly_canonical(absolute(written)), task.folder))
        continue;
      fail(ErrorCode::invalid_argument,
           written.string() + " lies in the task " + in_quotes(task.name) + ", which must not change",
           "give --jobs and --dir folders outside it");
    }
  }
  // A back end with no image store cannot run every task, and the operator should learn that now.
  if (context_->backend->images() == nullptr)
    require_runnable(*context_, read_tasks(state->catalog.tasks, state->catalog.terms), state->catalog.terms);
  context_->state.create();
  context_->backend->info();
  context_->clean_up([&] { lifecycle::collect_garbage(*context_, {}); });
  allow_many_descriptors();
  state->serving = std::make_unique<eval::Serving>(context_, state->catalog, options);
  state->jobs = state->serving->jobs;
  state->folder = state->serving->folder.path;
  state->url = state->serving->url;
  state->callers = options.callers;
  return Bridge{std::move(state)};
} catch (const std::filesystem::filesystem_error& error) {
  fail_errno("use " + error.path1().string(), error.code().value());
}

Bridge::Bridge(std::unique_ptr<State> state) : state_(std::move(state)) {}
Bridge::Bridge(Bridge&& other) noexcept = default;
Bridge& Bridge::operator=(Bridge&& other) noexcept = default;
Bridge::~Bridge() = default;

BridgeLink Bridge::link(const std::string& caller) const {
  const auto& name = caller.empty() ? state_->callers.front() : caller;
  if (std::ranges::count(state_->callers, name) == 0)
    fail(ErrorCode::invalid_argument, "the bridge has no caller " + in_quotes(name),
         "use one of: " + join(state_->callers, ", "));
  return {state_->url, state_->folder / "tokens" / name};
}

Spec Bridge::admit(Spec spec, const std::string& caller) const {
  const auto& catalog = state_->catalog;
  spec.bridge = link(caller);
  std::ranges::copy(catalog.source_files, std::back_inserter(spec.source_files));
  auto resolved = spec;
  for (auto& mount : resolved.mounts) {
    mount.host = weakly_canonical(absolute(mount.host));
    const auto meets = [&](const std::filesystem::path& path) {
      return workspace::is_within(path, mount.host) || workspace::is_within(mount.host, path);
    };
    if (meets(state_->folder))
      workspace::refuse_mount(mount, "it has the bridge's tokens or uploads",
                              "keep the bridge's folder outside all mounts");
    if (mount.mode == MountMode::rw && meets(state_->jobs))
      workspace::refuse_mount(mount, "the agent could write its own results in " + state_->jobs.string(),
                              "give --jobs a folder outside it");
    const auto task = std::ranges::find_if(catalog.tasks, meets, &CatalogTask::folder);
    if (task == catalog.tasks.end()) continue;
    if (mount.mode == MountMode::rw)
      workspace::refuse_mount(mount, "the agent could change the task " + in_quotes(task->name),
                              "keep the tasks outside it");
    state_->context->emit(EventLevel::warning, "the mount " + mount.host.string() +
                                                   " can show the agent the tests and the solution of " +
                                                   in_quotes(task->name));
  }
  for (const auto& policy : catalog.policies) policy->refuse_exposure(resolved);
  return spec;
}

void Bridge::close() const {
  const std::scoped_lock lock{state_->closing};
  state_->serving.reset();
}

}  // namespace sandboxctl
