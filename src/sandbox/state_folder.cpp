#include "sandbox/state_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "base/draft.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/names.h"
#include "base/sha256.h"
#include "sandbox/labels.h"
#include "wire/config.h"

namespace sandboxctl::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr auto note_files = names<Shared>("shared-volumes", "shared-images");

constexpr auto record_name = "record.json";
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
  std::error_code removed_by_another;
  for (const auto& file : fs::directory_iterator{folder}) {
    if (file.last_write_time(removed_by_another) < fs::file_time_type::clock::now() - std::chrono::weeks{1}) {
      fs::remove(file, removed_by_another);
    }
  }
  return folder;
}

void SandboxFolder::create(const std::string& image) const {
  make_private_folder(path_);
  const auto marks = marks_of_this_machine();
  replace_file(path_ / "machine", marks[0] + marks[1]);
  make_private_folder(door());
  replace_file(path_ / "image", image);
  show_owner(claim());
}

void SandboxFolder::show_owner(const fs::path& claim) const {
  const auto pipe = door() / wire::owner_pipe_name;
  const auto draft = path_ / wire::owner_pipe_name;
  if (claim.empty()) {
    ::unlink(pipe.c_str());
  } else if (::link(claim.c_str(), draft.c_str()) == 0) {
    check(::rename(draft.c_str(), pipe.c_str()), "name the sandbox's owner");
  } else {
    // Without links, a plain file tells the server to ask for a lease.
    replace_file(pipe, "");
  }
}

bool SandboxFolder::is_waiting() const { return fs::exists(path_ / "waiting"); }

void SandboxFolder::set_waiting(bool waits) const {
  if (waits) {
    replace_file(path_ / "waiting", "");
  } else {
    fs::remove(path_ / "waiting");
  }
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

void SandboxFolder::drop_claim() const {
  show_owner({});
  ::unlink(claim().c_str());
}

bool SandboxFolder::has_record() const { return fs::exists(path_ / record_name); }

void SandboxFolder::save(const Record& record) const { replace_file(path_ / record_name, encode(record)); }

std::optional<Record> SandboxFolder::load() const {
  return decode_record(read_whole_file(path_ / record_name).value_or(""));
}

bool SandboxFolder::is_of_unfinished_start() const { return fs::exists(door()) && !has_record(); }

UniqueFd SandboxFolder::lock() const {
  auto folder = open_file(path_, O_RDONLY | O_DIRECTORY);
  check(TEMP_FAILURE_RETRY(::flock(folder.get(), LOCK_EX)), "lock the sandbox's folder");
  return folder;
}

void SandboxFolder::remove() const {
  if (!fs::exists(path_)) return;
  workspace::clear_stage(mounts().stage);
  // A view that would not go leads to the user's files.
  if (fs::exists(mounts().stage)) {
    fail(ErrorCode::io_error, "cannot unmount all in " + mounts().stage.string(), "unmount it as root");
  }
  // These two may need a helper, so the note of its image must outlast them.
  for (const auto& part : {door(), mounts().states})
    remove_tree_at(open_file(path_, O_PATH).get(), part.filename());
  remove_tree_at(open_file(path_.parent_path(), O_PATH).get(), path_.filename());
}

}  // namespace sandboxctl::sandbox
