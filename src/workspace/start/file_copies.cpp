#include "workspace/start/file_copies.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <array>

#include <sandboxctl/units.h>

#include "base/alarm.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/host_tree.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

void require_not_stopped(const std::stop_token& stop) { throw_if_cancelled(stop); }

// An old file is never opened, since it may be a link to one of the user's.
UniqueFd create_readable_file(const fs::path& path) {
  ::unlink(path.c_str());
  auto file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
  check(::fchmod(file.get(), 0644), "set a file's mode");
  return file;
}

// The first call shares the blocks where it can, but does not work between all file systems.
bool copy_next_piece(int from, int to) {
  auto count = ::copy_file_range(from, nullptr, to, nullptr, 64 * MiB, 0);
  if (count < 0) count = TEMP_FAILURE_RETRY(::sendfile(to, from, nullptr, 64 * MiB));
  return check(count, "copy git's files to the state folder") > 0;
}

bool is_readable_by(const struct stat& status, uid_t reader) {
  const mode_t needed = status.st_uid == reader ? S_IRUSR : S_IRGRP | S_IROTH;
  return (status.st_mode & needed) == needed;
}

}  // namespace

std::optional<std::string> read_below(int folder, std::string_view path) {
  const auto parent = open_folder_below(folder, parent_path(path));
  const auto file = parent ? open_regular_at(parent.get(), last_name(path)) : UniqueFd{};
  if (!file) return std::nullopt;
  constexpr auto largest = 1024 * MiB;
  if (static_cast<std::uint64_t>(status_of(file.get()).st_size) > largest) {
    fail(ErrorCode::limit_exceeded, in_quotes(printable(path)) + " is over " + format_size(largest),
         "check the repository with 'git fsck'");
  }
  return read_from_start(file.get());
}

void make_readable_folder(const fs::path& path) {
  int result = ::mkdir(path.c_str(), 0755);
  if (result < 0 && errno == EEXIST) return;
  if (result < 0 && errno == ENOENT) {
    make_readable_folder(path.parent_path());
    result = ::mkdir(path.c_str(), 0755);
  }
  check(result, "make a folder in the state folder");
  check(::chmod(path.c_str(), 0755), "set a folder's mode");
}

void write_readable_file(const fs::path& path, std::string_view content) {
  make_readable_folder(path.parent_path());
  write_all(create_readable_file(path).get(), content, "to the state folder");
}

bool copy_regular(int folder, const std::string& name, const fs::path& to, const std::stop_token& stop) {
  const auto from = open_regular_at(folder, name);
  if (!from) return false;
  const auto copy = create_readable_file(to);
  while (copy_next_piece(from.get(), copy.get())) require_not_stopped(stop);
  const std::array times{timespec{0, UTIME_OMIT}, status_of(from.get()).st_mtim};
  check(::futimens(copy.get(), times.data()), "set a file's time");
  return true;
}

bool link_or_copy(int folder, const std::string& name, const fs::path& to, const LinkRules& rules) {
  const auto status = status_at(folder, name);
  if (!status || !S_ISREG(status->st_mode)) return false;
  const bool may_link = !rules.reader || is_readable_by(*status, *rules.reader);
  if (may_link && ::linkat(folder, name.c_str(), AT_FDCWD, to.c_str(), 0) == 0) return true;
  return ::access(to.c_str(), F_OK) == 0 || copy_regular(folder, name, to, rules.stop);
}

bool link_tree(int folder, const fs::path& to, const LinkRules& rules) {
  make_readable_folder(to);
  bool is_whole = true;
  for (const auto& [name, is_folder] : read_folder(folder)) {
    require_not_stopped(rules.stop);
    if (!is_folder) {
      is_whole &= link_or_copy(folder, name, to / name, rules) || status_at(folder, name).has_value();
    } else if (const auto inner = open_folder_at(folder, name)) {
      is_whole &= link_tree(inner.get(), to / name, rules);
    }
  }
  return is_whole;
}

}  // namespace sandboxctl::workspace
