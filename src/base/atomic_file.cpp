#include "base/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"

namespace sandboxctl {

std::string random_temp_name() { return ".sandboxctl-" + random_hex(8); }

AtomicFile::AtomicFile(int folder, std::string name, std::string_view shown_path, mode_t mode,
                       std::string temp_name)
    : folder_(folder),
      name_(std::move(name)),
      temp_name_(std::move(temp_name)),
      shown_name_(in_quotes(printable(shown_path))),
      file_(::openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)) {
  if (file_) return;
  const auto action = "write " + shown_name_;
  ::unlinkat(folder_, temp_name_.c_str(), 0);
  file_.reset(
      check(::openat(folder_, temp_name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), action));
  is_named_ = true;
}

AtomicFile::~AtomicFile() {
  if (is_named_) ::unlinkat(folder_, temp_name_.c_str(), 0);
}

void AtomicFile::write(std::string_view bytes) const { write_all(file_.get(), bytes, shown_name_); }

void AtomicFile::publish() {
  const auto action = "write " + shown_name_;
  if (!is_named_) {
    const auto link_as = [&](const std::string& name) {
      return ::linkat(AT_FDCWD, path_of(file_.get()).c_str(), folder_, name.c_str(), AT_SYMLINK_FOLLOW);
    };
    if (link_as(name_) == 0) return;
    ::unlinkat(folder_, temp_name_.c_str(), 0);
    check(link_as(temp_name_), action);
    is_named_ = true;
  }
  check(::close(file_.release()), action);
  check(::renameat(folder_, temp_name_.c_str(), folder_, name_.c_str()), action);
  is_named_ = false;
}

void replace_file(const std::filesystem::path& path, std::string_view content) {
  const auto folder = open_file(path.parent_path(), O_PATH);
  AtomicFile atomic_file{folder.get(), path.filename(), path.native(), 0600};
  atomic_file.write(content);
  // This does not wait. Without it, a power cut in the next half minute could leave the file empty.
  ::sync_file_range(atomic_file.fd(), 0, 0, SYNC_FILE_RANGE_WRITE);
  atomic_file.publish();
}

void replace_file_durably(const std::filesystem::path& path, std::string_view content, mode_t mode) {
  const auto folder = open_file(path.parent_path(), O_PATH);
  AtomicFile atomic_file{folder.get(), path.filename(), path.native(), mode};
  atomic_file.write(content);
  check(::fdatasync(atomic_file.fd()), "write " + path.string());
  atomic_file.publish();
}

void replace_with_link(int folder, const std::string& name, const std::string& target,
                       const std::string& temp_name) {
  const auto action = "make the link " + in_quotes(printable(name));
  ::unlinkat(folder, temp_name.c_str(), 0);
  check(::symlinkat(target.c_str(), folder, temp_name.c_str()), action);
  if (::renameat(folder, temp_name.c_str(), folder, name.c_str()) == 0) return;
  const int number = errno;
  ::unlinkat(folder, temp_name.c_str(), 0);
  fail_errno(action, number);
}

UniqueFd make_spool(const std::filesystem::path& folder) {
  const auto path = folder / random_temp_name();
  auto file = open_file(path, O_RDWR | O_CREAT | O_EXCL, 0600);
  ::unlink(path.c_str());
  return file;
}

}  // namespace sandboxctl
