#include "run/session_files.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "loop/log.h"
#include "run/shell_lines.h"
#include "wire/limits.h"

namespace sandboxctl::server {
namespace {

constexpr mode_t agent_reads = 0640, agent_writes = 0620, agent_does_both = 0660;

std::string make_folder() {
  static std::uint64_t count = 0;
  auto folder = "/dev/sandboxctl/" + std::to_string(++count);
  ::mkdir("/dev/sandboxctl", 0755);
  check(::mkdir(folder.c_str(), 0755), "make the session's folder");
  return folder;
}

// Under gVisor a FIFO that has ended stays so, and this gives nothing.
UniqueFd reopen_fifo(const std::string& path) {
  UniqueFd fifo{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  pollfd polled{fifo.get(), POLLIN, 0};
  if (::poll(&polled, 1, 0) != 0) fifo.reset();
  return fifo;
}

}  // namespace

// The reports are opened for writing too, so that they do not end each time the shell closes them.
SessionFiles::SessionFiles(gid_t agent_group)
    : agent_group_(agent_group),
      folder_(make_folder()),
      reports_(make_fifo("reports", O_RDWR, agent_writes)),
      script_(open_file(path("command"), O_WRONLY | O_APPEND | O_CREAT, 0600)) {
  share(script_, agent_reads);
  for (const int slot : {0, 1}) share(open_file(slot_path(slot), O_WRONLY | O_CREAT, 0600), agent_does_both);
}

SessionFiles::~SessionFiles() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void SessionFiles::share(const UniqueFd& file, mode_t mode) const {
  check(::fchown(file.get(), 0, agent_group_), "share a session's file");
  check(::fchmod(file.get(), mode), "share a session's file");
}

void SessionFiles::remove(std::string_view name) const { ::unlink(path(name).c_str()); }

void SessionFiles::write(std::string_view name, std::string_view content) const {
  remove(name);
  const auto target = path(name);
  const auto file = open_file(target, O_WRONLY | O_CREAT | O_EXCL, 0600);
  write_all(file.get(), content, "the command to the sandbox's /dev");
  share(file, agent_reads);
}

// The trial returns as soon as it has parsed. Its `if` makes a stray brace in the script a syntax error.
void SessionFiles::write_script(const std::string& script) {
  check(::ftruncate(script_.get(), 0), "write the command");
  write_all(script_.get(), script, "the command to the sandbox's /dev");
  if (!has_several_lines(script)) return;
  has_group_ = true;
  write("group", "{ " + script + "\n\n}");
  write("trial", "if \\builtin return 0; then { " + script + "\n\n}; fi");
}

void SessionFiles::remove_script() {
  std::ignore = ::ftruncate(script_.get(), 0);
  if (!std::exchange(has_group_, false)) return;
  remove("group");
  remove("trial");
}

UniqueFd SessionFiles::make_fifo(std::string_view name, int flags, mode_t mode) const {
  remove(name);
  const auto target = path(name);
  check(::mkfifo(target.c_str(), 0600), "make a session's pipe");
  auto fifo = open_file(target, flags | O_NONBLOCK);
  share(fifo, mode);
  return fifo;
}

void SessionFiles::ready_streams() {
  for (const auto& [name, stream] : {std::pair{"out", &next_.out}, std::pair{"err", &next_.err}}) {
    if (!*stream && streams_are_free_) *stream = reopen_fifo(path(name));
    if (!*stream) *stream = make_fifo(name, O_RDONLY, agent_does_both);
  }
}

Stdio SessionFiles::take_streams(bool with_input) {
  ready_streams();
  if (with_input) next_.in = make_fifo("in", O_RDWR, agent_reads);
  streams_are_free_ = false;
  return std::exchange(next_, {});
}

std::optional<std::string> SessionFiles::saved_state() const {
  return good_slot_ ? std::optional{slot_path(*good_slot_)} : std::nullopt;
}

std::string SessionFiles::read_state() const {
  const auto path = saved_state();
  return path ? read_from_start(open_file(*path, O_RDONLY).get(), wire::limits::shell_state) : "";
}

void SessionFiles::write_state(std::string_view state) {
  write_all(open_file(slot_path(spare_slot()), O_WRONLY | O_TRUNC).get(), state, "a shell's state");
  accept_state();
}

void SessionFiles::accept_state() {
  std::error_code ignored;
  is_stale_ = std::filesystem::file_size(slot_path(spare_slot()), ignored) > wire::limits::shell_state;
  if (!is_stale_) {
    good_slot_ = spare_slot();
  } else {
    log("a shell's state is over " + format_size(wire::limits::shell_state) + " and was not saved");
    clear_spare_slot();
  }
}

void SessionFiles::clear_spare_slot() const { std::ignore = ::truncate(slot_path(spare_slot()).c_str(), 0); }

}  // namespace sandboxctl::server
