#include "backend/local/containers.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/atomic_file.h"
#include "base/deadline.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "wire/config.h"
#include "wire/json.h"

namespace sandboxctl::backend::local {
namespace {

using namespace std::chrono_literals;

constexpr auto record_file = "container.json";
constexpr auto log_file = "log";

bool is_file_name(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && !contains(name, "/");
}

std::string encode_record(const ContainerRecord& record) {
  const auto& container = record.container;
  auto ports = wire::Json::array();
  for (const auto& port : container.ports) ports.push_back({{"guest", port.guest}, {"local", port.local}});
  return wire::dump({{"name", container.name},
                     {"labels", container.labels},
                     {"created", container.created},
                     {"image", container.image},
                     {"volumes", container.volumes},
                     {"ports", std::move(ports)},
                     {"auto_remove", container.auto_remove},
                     {"layers", record.layers},
                     {"runtime", record.runtime.program},
                     {"network", record.has_network}});
}

// After a power cut a new record may be empty. Such a container never held anything, and is removed.
ContainerRecord decode_record(const std::string& id, std::string_view text) {
  if (text.empty()) return {.container = {.id = id, .name = id, .auto_remove = true}};
  const auto json = wire::parse_json(text, ErrorCode::engine_error);
  wire::Fields fields{json, ErrorCode::engine_error};
  Container container{.id = id,
                      .name = fields.text("name"),
                      .labels = fields.text_map("labels"),
                      .created = fields.integer("created"),
                      .image = fields.text("image"),
                      .volumes = fields.text_map("volumes"),
                      .auto_remove = fields.flag("auto_remove")};
  for (auto& port : fields.objects("ports")) {
    container.ports.push_back({.guest = static_cast<std::uint16_t>(port.integer("guest")),
                               .local = static_cast<std::uint16_t>(port.integer("local"))});
  }
  return {std::move(container), fields.texts("layers"), {fields.text("runtime")}, fields.flag("network")};
}

UninheritedFd make_log(const fs::path& folder) {
  UninheritedFd log{open_file(folder / log_file, O_WRONLY | O_APPEND | O_CREAT, 0600)};
  // The runtime gives the log to the container's root, and an ordinary user must still read it.
  ::fchmod(log.get(), 0644);
  check(::flock(log.get(), LOCK_EX), "lock the container's log");
  return log;
}

bool ends_within(const RunningProcess& process, std::chrono::milliseconds time) {
  pollfd watch{process.watch.get(), POLLIN, 0};
  return TEMP_FAILURE_RETRY(::poll(&watch, 1, static_cast<int>(time.count()))) > 0;
}

void send_signal(const RunningProcess& process, int signal) {
  if (::syscall(SYS_pidfd_send_signal, process.watch.get(), signal, nullptr, 0) < 0 && errno != ESRCH)
    fail_errno("signal the container");
}

}  // namespace

std::optional<ContainerRecord> Containers::load(const std::string& id) const {
  const auto text = is_file_name(id) ? read_whole_file(folder_of(id) / record_file) : std::nullopt;
  return text ? std::optional{decode_record(id, *text)} : std::nullopt;
}

// The process is opened first, so that the identity is that of the one which the descriptor watches.
std::optional<RunningProcess> Containers::process_of(const std::string& id) const {
  const auto note = read_whole_file(folder_of(id) / wire::process_file_name).value_or("");
  const auto fields = split(note, ' ');
  const auto pid = parse_integer<pid_t>(fields.front()).value_or(0);
  if (pid <= 0 || fields.back().empty()) return std::nullopt;
  RunningProcess process{pid, open_process(pid)};
  if (!process.watch || process_identity(pid) != fields.back() || ends_within(process, 0ms))
    return std::nullopt;
  return process;
}

RunningProcess Containers::require_process(const std::string& id) const {
  if (auto process = process_of(id)) return std::move(*process);
  fail(ErrorCode::engine_error, "the container " + id + " is not running",
       "list the sandboxes with: sandboxctl ls");
}

bool Containers::is_log_locked(const std::string& id) const {
  const UniqueFd log{::open((folder_of(id) / log_file).c_str(), O_RDONLY | O_CLOEXEC)};
  return log && ::flock(log.get(), LOCK_SH | LOCK_NB) < 0;
}

// The server has the log too, which shows it alive to a caller in another PID namespace.
ContainerState Containers::state_of(const std::string& id) const {
  const auto note = read_whole_file(folder_of(id) / wire::process_file_name);
  if (note && process_of(id)) return ContainerState::running;
  if (!is_log_locked(id)) return ContainerState::exited;
  if (!note) return ContainerState::created;
  const bool is_ours = note->ends_with(' ') || contains(*note, pid_namespace_identity());
  return is_ours ? ContainerState::exited : ContainerState::running;
}

bool Containers::is_garbage(const ContainerRecord& record) const {
  const auto& container = record.container;
  return container.auto_remove && container.state == ContainerState::exited && !is_log_locked(container.id);
}

// A name is a link to an id. It counts only while that container's record agrees, so a kill frees it.
std::string Containers::id_named(const std::string& name) const {
  std::error_code missing;
  const std::string id = is_file_name(name) ? fs::read_symlink(store_ / "names" / name, missing) : "";
  const auto record = load(id);
  return record && record->container.name == name ? id : "";
}

void Containers::take_name(const std::string& name, const std::string& id) const {
  const auto link = store_ / "names" / name;
  if (::symlink(id.c_str(), link.c_str()) == 0) return;
  if (!id_named(name).empty())
    throw NameInUse{ErrorCode::name_in_use, "a container is named " + in_quotes(name), ""};
  ::unlink(link.c_str());
  check(::symlink(id.c_str(), link.c_str()), "name the container");
}

UninheritedFd Containers::create(const ContainerRecord& record) const {
  const auto& container = record.container;
  // This removes an ended container that still has the name.
  std::ignore = find(container.name);
  TempFolder folder{store_, container.id};
  auto log = make_log(folder.path());
  write_all(open_file(folder.path() / record_file, O_WRONLY | O_CREAT, 0600).get(), encode_record(record),
            "the container's record");
  const auto held = store_.lock();
  take_name(container.name, container.id);
  folder.move_to(folder_of(container.id));
  return log;
}

// A power cut may have damaged the latest checkpoint, so the next one must not build on it.
UninheritedFd Containers::reopen(const ContainerRecord& record) const {
  const auto& id = record.container.id;
  // The relay of the ports has the log for a moment longer than the container.
  poll_until(Deadline{5s}, [&] { return !is_log_locked(id); });
  for (const auto& cgroup : record.runtime.cgroups().left_by(id)) remove_cgroup(cgroup);
  const auto folder = folder_of(id);
  auto earlier_log = logs(id);
  std::vector<fs::path> outdated;
  for (const auto& name : names_in(folder)) {
    if (name != record_file && folder / name != files_of(id) && !name.starts_with(volume_prefix))
      outdated.push_back(folder / name);
  }
  store_.remove(outdated);
  auto log = make_log(folder);
  write_all(log.get(), earlier_log, "the container's log");
  return log;
}

std::optional<ContainerRecord> Containers::find(const std::string& container) const {
  auto record = load(container);
  if (!record) record = load(id_named(container));
  if (!record) return std::nullopt;
  record->container.state = state_of(record->container.id);
  if (!is_garbage(*record)) return record;
  remove(record->container.id);
  return std::nullopt;
}

ContainerRecord Containers::require(const std::string& id) const {
  if (auto record = find(id)) return std::move(*record);
  fail(ErrorCode::engine_error, "there is no container " + id, "list the sandboxes with: sandboxctl ls");
}

std::vector<ContainerRecord> Containers::list() const {
  store_.remove_abandoned();
  std::vector<ContainerRecord> all;
  for (const auto& id : names_in(store_ / "containers")) {
    if (auto record = find(id)) all.push_back(std::move(*record));
  }
  return all;
}

std::vector<ContainerRecord> Containers::records() const {
  std::vector<ContainerRecord> all;
  for (const auto& id : names_in(store_ / "containers")) {
    if (auto record = load(id)) all.push_back(std::move(*record));
  }
  return all;
}

std::string Containers::logs(const std::string& id) const {
  const UniqueFd log{::open((folder_of(id) / log_file).c_str(), O_RDONLY | O_CLOEXEC)};
  if (!log) return {};
  const auto size = static_cast<std::size_t>(check(::lseek(log.get(), 0, SEEK_END), "read the log"));
  std::string tail(std::min(size, wire::kept_log_bytes), '\0');
  tail.resize(check(::pread(log.get(), tail.data(), tail.size(), static_cast<off_t>(size - tail.size())),
                    "read the log"));
  return tail;
}

void Containers::rename(const std::string& id, const std::string& name) const {
  auto record = require(id);
  std::ignore = find(name);
  const auto held = store_.lock();
  take_name(name, id);
  const auto old_name = std::exchange(record.container.name, name);
  replace_file(folder_of(id) / record_file, encode_record(record));
  ::unlink((store_ / "names" / old_name).c_str());
}

// The kernel ends every other process of the container before its first one counts as ended.
void Containers::end(const std::string& id, int signal) const {
  // The helper of a start that was killed may still be at work.
  poll_until(Deadline{30s}, [&] { return state_of(id) != ContainerState::created; });
  const auto process = process_of(id);
  if (!process && state_of(id) != ContainerState::exited) {
    fail(ErrorCode::engine_error, "the container " + id + " runs where this process cannot signal it",
         "stop it from the machine or container that started it");
  }
  if (!process) return;
  send_signal(*process, signal);
  if (ends_within(*process, 1s)) return;
  send_signal(*process, SIGKILL);
  if (!ends_within(*process, 2min))
    fail(ErrorCode::engine_error, "the container " + id + " does not end", "try again, and see 'dmesg'");
}

void Containers::stop(const std::string& id) const { end(id, SIGTERM); }

void Containers::remove(const std::string& container) const {
  const auto id = load(container) ? container : id_named(container);
  const auto busy = id.empty() ? UninheritedFd{UniqueFd{}} : lock_folder(folder_of(id), LOCK_EX);
  const auto record = busy ? load(id) : std::nullopt;
  if (!record) return;
  end(id, SIGKILL);
  // The relay of the ports has the log too, and the next sandbox may want one of them.
  if (!record->container.ports.empty()) poll_until(Deadline{5s}, [&] { return !is_log_locked(id); });
  for (const auto& cgroup : record->runtime.cgroups().left_by(id)) remove_cgroup(cgroup);
  store_.remove({move_out(*record)});
}

fs::path Containers::move_out(const ContainerRecord& record) const {
  const auto& container = record.container;
  const auto held = store_.lock();
  if (id_named(container.name) == container.id) ::unlink((store_ / "names" / container.name).c_str());
  return store_.move_out(folder_of(container.id));
}

// A container ends only once its overlays have been written out. The helper has both locks until it is done.
bool Containers::discard(const std::string& id, const fs::path& leftovers) const {
  const auto busy = lock_folder(folder_of(id), LOCK_EX);
  const auto record = busy ? load(id) : std::nullopt;
  const auto process = process_of(id);
  if (!record || !process || !record->container.ports.empty() || record->runtime.is_gvisor()) return false;
  const auto in_use = lock_folder(leftovers.parent_path(), LOCK_SH);
  const auto open_namespace = [&](const std::string& kind) {
    return UniqueFd{
        ::open(("/proc/" + std::to_string(process->pid) + "/ns/" + kind).c_str(), O_RDONLY | O_CLOEXEC)};
  };
  const auto mounts = open_namespace("mnt"), network = open_namespace("net");
  send_signal(*process, SIGKILL);
  const Helper helper{store_.helper_program(),
                      {.job = {.awaited = process->pid,
                               .removed_cgroups = record->runtime.cgroups().left_by(id),
                               .removed = {move_out(*record), leftovers}},
                       .input = in_use.get(),
                       .output = busy.get(),
                       .held = {mounts.get(), network.get()}}};
  return true;
}

std::vector<std::string> Containers::collect_garbage(bool dry_run) const {
  std::vector<std::string> names;
  for (auto& record : records()) {
    record.container.state = state_of(record.container.id);
    if (!is_garbage(record)) continue;
    if (!dry_run) remove(record.container.id);
    names.push_back(record.container.name);
  }
  if (dry_run || !fs::exists(store_ / "names")) return names;
  store_.remove_abandoned();
  const auto held = store_.lock();
  for (const auto& name : names_in(store_ / "names")) {
    if (id_named(name).empty()) ::unlink((store_ / "names" / name).c_str());
  }
  return names;
}

fs::path Containers::files_of_volume(const std::string& name) const {
  if (!is_file_name(name))
    fail(ErrorCode::invalid_argument, in_quotes(printable(name)) + " is no volume's name");
  return store_ / "volumes" / name / "files";
}

// Beside its files a volume has an empty file for each container that has used it.
bool Containers::use_volume(const std::string& name, const std::string& id) const {
  const auto files = files_of_volume(name);
  const auto held = store_.lock();
  const bool is_new = fs::create_directories(files);
  open_file(files.parent_path() / id, O_WRONLY | O_CREAT, 0600);
  return is_new;
}

bool Containers::remove_volume(const std::string& name) const {
  const auto folder = files_of_volume(name).parent_path();
  const auto busy = lock_folder(folder, LOCK_EX);
  if (!busy) return true;
  // This removes the users that have ended.
  for (const auto& id : names_in(folder)) std::ignore = find(id);
  std::optional held{store_.lock()};
  if (std::ranges::any_of(names_in(folder), [&](const std::string& id) { return load(id).has_value(); }))
    return false;
  const auto moved = store_.move_out(folder);
  held.reset();
  store_.remove({moved});
  return true;
}

}  // namespace sandboxctl::backend::local
