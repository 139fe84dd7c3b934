#include "run/file_worker.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/names.h"
#include "base/text.h"
#include "run/worker.h"
#include "system/path_walk.h"
#include "wire/limits.h"
#include "wire/replies.h"

namespace sandboxctl::server {
namespace {

namespace fs = std::filesystem;
using Action = FileTask::Action;

constexpr auto action_names = names<Action>("read", "write", "stat", "list", "remove");

template <typename Integer>
Integer must(Integer result) {
  if (result < 0) give_up(errno);
  return result;
}

void print(std::string_view text) { write_all(STDOUT_FILENO, text, "the reply"); }

void require_regular(const struct stat& status, const FileTask& task) {
  if (S_ISDIR(status.st_mode)) give_up(EISDIR);
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::io_error, in_quotes(task.path) + " is not a regular file",
         "use a command for pipes and devices");
  }
}

FileType type_of(mode_t mode) {
  if (S_ISREG(mode)) return FileType::file;
  if (S_ISDIR(mode)) return FileType::directory;
  return S_ISLNK(mode) ? FileType::symlink : FileType::other;
}

FileInfo describe(const std::string& name) {
  struct stat status{};
  must(::lstat(name.c_str(), &status));
  return {.name = name,
          .type = type_of(status.st_mode),
          .size = static_cast<std::uint64_t>(status.st_size),
          .mode = status.st_mode & 07777U,
          .uid = status.st_uid,
          .gid = status.st_gid,
          .modified = status.st_mtime,
          .target = S_ISLNK(status.st_mode) ? fs::read_symlink(name).string() : ""};
}

void read_file(const std::string& name, const FileTask& task) {
  const UniqueFd file{must(::open(name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY))};
  struct stat status{};
  must(::fstat(file.get(), &status));
  require_regular(status, task);
  read_to_end(file.get(), print);
}

void write_file(const std::string& name, const FileTask& task) {
  struct stat old{};
  const bool exists = ::lstat(name.c_str(), &old) == 0;
  if (exists) {
    require_regular(old, task);
    must(::access(name.c_str(), W_OK));
  }

  AtomicFile atomic_file{AT_FDCWD, name, task.path, 0600};
  read_to_end(STDIN_FILENO, [&](std::string_view bytes) { atomic_file.write(bytes); });
  // Only root can keep another's ownership; for anyone else the file becomes theirs.
  if (exists) std::ignore = ::fchown(atomic_file.fd(), old.st_uid, old.st_gid);
  must(::fchmod(atomic_file.fd(), task.mode.value_or(exists ? old.st_mode & 0777U : 0644)));
  atomic_file.publish();
}

// One entry to a line, so that a client can read a long listing piece by piece.
void list_folder(const std::string& name, const FileTask& task) {
  const UniqueFd folder{must(::open(name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW))};
  must(::fchdir(folder.get()));
  std::vector<std::string> entries;
  for (const auto& entry : fs::directory_iterator{"."}) {
    entries.push_back(entry.path().filename());
    if (entries.size() <= wire::limits::folder_entries) continue;
    fail(ErrorCode::limit_exceeded,
         in_quotes(task.path) + " has over " + std::to_string(wire::limits::folder_entries) + " entries",
         "list it with a command");
  }
  std::ranges::sort(entries);

  std::string text = R"({"entries":[)";
  std::string_view separator = "\n";
  for (const auto& entry : entries) {
    try {
      const auto line = wire::encode(describe(entry));
      text.append(std::exchange(separator, ",\n")).append(line);
    } catch (const std::system_error& error) {
      if (error.code().value() != ENOENT) throw;
    }
    if (text.size() > 64 * KiB) print(std::exchange(text, {}));
  }
  print(text + "\n]}\n");
}

void remove_path(const std::string& name, const FileTask& task) {
  if (name == "." || name == "..") {
    fail(ErrorCode::io_error, "refusing to remove " + in_quotes(task.path), "name the folder itself");
  }
  // remove_all works through descriptors, and never follows a link.
  const bool removed = task.recursive ? fs::remove_all(name) > 0 : fs::remove(name);
  if (!removed) give_up(ENOENT);
}

void perform(const FileTask& task) {
  const bool acts_on_link = task.action == Action::stat || task.action == Action::remove;
  if (task.action == Action::write && task.path.ends_with('/')) give_up(EISDIR);
  const auto where = locate(task.path, {.follow_last_link = !acts_on_link,
                                        .make_parents = task.action == Action::write,
                                        .suspect = task.suspect ? &*task.suspect : nullptr});
  must(::fchdir(where.folder.get()));
  switch (task.action) {
    case Action::read:
      read_file(where.name, task);
      break;
    case Action::write:
      write_file(where.name, task);
      break;
    case Action::stat:
      print(wire::encode(describe(where.name)) + "\n");
      break;
    case Action::list:
      list_folder(where.name, task);
      break;
    case Action::remove:
      remove_path(where.name, task);
      break;
  }
}

}  // namespace

int run_file_task(const FileTask& task) {
  return run_worker(std::string{action_names.of(task.action)} + " " + in_quotes(task.path),
                    [&] { perform(task); });
}

}  // namespace sandboxctl::server
