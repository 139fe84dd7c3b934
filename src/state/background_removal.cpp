#include "state/background_removal.h"

#include <fcntl.h>

#include <vector>

#include <sandboxctl/error.h>
#include <sandboxctl/units.h>

#include "base/folder.h"
#include "base/socket.h"
#include "base/subprocess.h"

namespace sandboxctl::state {
namespace {

constexpr blkcnt_t fewest_blocks_held = 64 * MiB / 512;
constexpr std::size_t max_files_held = 16;

// Whoever closes a removed file last waits for its blocks. That is `cat`, which ends when the socket closes.
UniqueFd hold_in_another_process(int file) {
  auto [ours, theirs] = make_socket_pair();
  start_peer({.argv = {"/bin/cat"}}, theirs.get(), file);
  return std::move(ours);
}

}  // namespace

void remove_tree_in_background(int folder, const std::string& name) {
  std::vector<UniqueFd> holders;
  remove_tree_at(folder, name, [&](int parent, const std::string& inner) {
    struct stat status{};
    if (holders.size() == max_files_held ||
        ::fstatat(parent, inner.c_str(), &status, AT_SYMLINK_NOFOLLOW) < 0)
      return;
    if (!S_ISREG(status.st_mode) || status.st_nlink > 1 || status.st_blocks < fewest_blocks_held) return;
    const UniqueFd file{::openat(parent, inner.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (file) holders.push_back(hold_in_another_process(file.get()));
  });
}

}  // namespace sandboxctl::state
