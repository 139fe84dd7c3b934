#include "base/mapped_writes.h"

#include <fcntl.h>
#include <sys/fsuid.h>

#include <csignal>

#include "base/folder.h"

namespace sandboxctl {
namespace {

// The kernel gives a read lease only to the file's owner, and only while nobody has the file open to write.
// A writer that came during the lease would end this process with SIGIO, and SIGURG is ignored.
bool may_have_writer(int file) {
  const auto own_id = static_cast<uid_t>(::setfsuid(status_of(file).st_uid));
  const bool is_leased = ::fcntl(file, F_SETSIG, SIGURG) == 0 && ::fcntl(file, F_SETLEASE, F_RDLCK) == 0;
  if (is_leased) ::fcntl(file, F_SETLEASE, F_UNLCK);
  ::setfsuid(own_id);
  return !is_leased;
}

}  // namespace

void expose_mapped_writes(int file) {
  if (may_have_writer(file))
    ::sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
}

}  // namespace sandboxctl
