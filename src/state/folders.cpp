#include "state/folders.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "base/atomic_file.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/names.h"
#include "base/random.h"
#include "base/sha256.h"
#include "base/text.h"
#include "state/background_removal.h"
#include "wire/config.h"

namespace sandboxctl::state {
namespace {

namespace fs = std::filesystem;

constexpr auto note_files = names<Shared>("shared-volumes", "shared-images");

constexpr std::size_t instance_bytes = 8;
constexpr auto pooled_name = "waiting";
constexpr auto record_name = "record.json";
constexpr auto dropped_record_name = "dropped.json";
constexpr std::string_view pool_prefix = "pool-";
constexpr auto elsewhere = "set SANDBOXCTL_STATE_DIR to a folder that you can write";

fs::path default_path() {
  if (const auto named = variable("SANDBOXCTL_STATE_DIR")) return *named;
  if (const auto state = variable("XDG_STATE_HOME")) return fs::path{*state} / "sandboxctl";
  if (const auto home = variable("HOME")) return fs::path{*home} / ".local/state/sandboxctl";
  fail(ErrorCode::invalid_argument, "there is no state folder, because HOME is not set", elsewhere);
}

// The first changes at a reboot, and the second from one container to the next.
std::array<std::string, 2> marks_of_this_machine() {
  return {read_whole_file("/proc/sys/kernel/random/boot_id").value_or(""),
          read_whole_file("/proc/sys/kernel/hostname").value_or("")};
}

void make_private_folder(const fs::path& path) {
  if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return;
  const auto reason = std::generic_category().message(errno);
  fail(ErrorCode::io_error, "cannot make the state folder " + path.string() + ": " + reason, elsewhere);
}

}  // namespace

std::string new_instance() { return random_hex(instance_bytes); }

bool is_instance(std::string_view text) {
  return text.size() == 2 * instance_bytes && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

StateFolder::StateFolder(const fs::path& chosen)
    : path_((fs::absolute(chosen.empty() ? default_path() : chosen) / "").parent_path()) {}

void StateFolder::create() const {
  std::error_code told_by_the_next_line;
  fs::create_directories(path_.parent_path(), told_by_the_next_line);
  make_private_folder(path_);
}

std::string StateFolder::id() const { return sha256_hex(file_identity(path_)).substr(0, 32); }

std::set<std::string> StateFolder::instances() const {
  std::set<std::string> all;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator{path_, missing}) {
    if (is_instance(entry.path().stem().native())) all.insert(entry.path().stem());
  }
  return all;
}

std::set<std::string> StateFolder::pools() const {
  std::set<std::string> all;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator{path_, missing}) {
    const auto stem = entry.path().stem().native();
    if (stem.starts_with(pool_prefix)) all.insert(stem.substr(pool_prefix.size()));
  }
  return all;
}

fs::path StateFolder::path_of_pool(const std::string& id) const {
  return path_ / (std::string{pool_prefix} + id);
}

fs::path StateFolder::folder_for_saved_work() const {
  auto folder = path_ / "saved";
  make_private_folder(folder);
  return folder;
}

void SandboxFolder::create(const std::string& image) const {
  make_private_folder(path_);
  const auto marks = marks_of_this_machine();
  replace_file(path_ / "machine", marks[0] + marks[1]);
  make_private_folder(control_dir());
  replace_file(path_ / "image", image);
  show_owner(owner_lock());
}

void SandboxFolder::show_owner(const fs::path& owner_lock) const {
  const auto pipe = control_dir() / wire::owner_pipe_name;
  const auto temporary = path_ / wire::owner_pipe_name;
  if (owner_lock.empty()) {
    ::unlink(pipe.c_str());
  } else if (::link(owner_lock.c_str(), temporary.c_str()) == 0) {
    check(::rename(temporary.c_str(), pipe.c_str()), "name the sandbox's owner");
  } else {
    // Without links, a plain file tells the server to ask for a lease.
    replace_file(pipe, "");
  }
}

Phase SandboxFolder::phase() const {
  if (fs::exists(path_ / pooled_name)) return Phase::pooled;
  if (fs::exists(path_ / record_name)) return Phase::active;
  return fs::exists(path_ / dropped_record_name) ? Phase::dropped : Phase::starting;
}

void SandboxFolder::mark_pooled() const { replace_file(path_ / pooled_name, ""); }

void SandboxFolder::mark_taken_from_pool() const {
  fs::remove(path_ / record_name);
  fs::remove(path_ / pooled_name);
}

std::string SandboxFolder::image() const { return read_whole_file(path_ / "image").value_or(""); }

void SandboxFolder::note(Shared kind, const std::string& name) const {
  auto names = noted(kind);
  names.push_back(name);
  replace_file(path_ / note_files.of(kind), join(names, "\n"));
}

std::vector<std::string> SandboxFolder::noted(Shared kind) const {
  const auto text = read_whole_file(path_ / note_files.of(kind));
  if (!text) return {};
  const auto names = split(*text, '\n');
  return {names.begin(), names.end()};
}

bool SandboxFolder::is_of_another_machine() const {
  const auto noted = read_whole_file(path_ / "machine");
  const auto marks = marks_of_this_machine();
  return noted && !noted->starts_with(marks[0]) && !noted->ends_with("\n" + marks[1]);
}

void SandboxFolder::drop_owner_lock() const {
  show_owner({});
  ::unlink(owner_lock().c_str());
}

bool SandboxFolder::has_record() const {
  return fs::exists(path_ / record_name) || fs::exists(path_ / dropped_record_name);
}

std::string SandboxFolder::current_container(const std::string& earlier) const {
  const auto record = fs::exists(checkpoints()) ? load() : std::nullopt;
  return record ? record->container_id : earlier;
}

void SandboxFolder::mark_dropped() const {
  std::error_code has_none;
  fs::rename(path_ / record_name, path_ / dropped_record_name, has_none);
}

void SandboxFolder::save(const Record& record) const { replace_file(path_ / record_name, encode(record)); }

std::optional<Record> SandboxFolder::load() const {
  auto text = read_whole_file(path_ / record_name);
  if (!text) text = read_whole_file(path_ / dropped_record_name);
  return decode_record(text.value_or(""));
}

UniqueFd SandboxFolder::lock() const {
  UniqueFd folder{::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!folder && errno == ENOENT) return {};
  check(folder.get(), "open " + path_.string());
  check(TEMP_FAILURE_RETRY(::flock(folder.get(), LOCK_EX)), "lock the sandbox's folder");
  return folder;
}

bool SandboxFolder::is_locked() const {
  const UniqueFd folder{::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return folder && ::flock(folder.get(), LOCK_SH | LOCK_NB) < 0;
}

// The first release kept the id-mapped mounts in the folder itself.
void SandboxFolder::unmount_idmaps() const {
  const auto old_idmap_dir = path_ / "stage";
  workspace::clear_idmap_dir(mounts().idmap_dir);
  workspace::clear_idmap_dir(old_idmap_dir);
  // A view that would not go leads to the user's files.
  if (fs::exists(old_idmap_dir))
    fail(ErrorCode::io_error, "cannot unmount all in " + old_idmap_dir.string(), "unmount it as root");
}

void SandboxFolder::remove() const {
  if (!fs::exists(path_)) return;
  unmount_idmaps();
  // These two may need a temporary container, and the record must outlast them.
  for (const auto& part : {control_dir(), mounts().states, discarded()})
    remove_tree_in_background(open_file(path_, O_PATH).get(), part.filename());
  remove_tree_at(open_file(path_.parent_path(), O_PATH).get(), path_.filename());
}

}  // namespace sandboxctl::state
