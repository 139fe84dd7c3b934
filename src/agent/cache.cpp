#include "agent/cache.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/alarm.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/folder.h"
#include "document/source_file.h"

namespace sandboxctl::agent {

std::filesystem::path cache_folder(const std::string& name) {
  return document::path_from({}, variable("XDG_CACHE_HOME").value_or("~/.cache")) / "sandboxctl" / name;
}

std::filesystem::path fill_once(const std::filesystem::path& folder,
                                const std::function<void(const std::filesystem::path&)>& fill,
                                const std::stop_token& stop) try {
  if (exists(folder)) return folder;
  const auto parent = folder.parent_path();
  create_directories(parent);
  const auto lock = open_file(parent, O_RDONLY | O_DIRECTORY);
  while (::flock(lock.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
    throw_if_cancelled(stop);
    pause_for(std::chrono::milliseconds{100}, stop);
  }
  if (exists(folder)) return folder;
  const auto partial = parent / "partial";
  remove_tree(partial);
  fill(partial);
  rename(partial, folder);
  return folder;
} catch (const std::filesystem::filesystem_error& error) {
  fail(ErrorCode::io_error, std::string{"cannot write to the cache: "} + error.what(),
       "name another folder in XDG_CACHE_HOME");
}

}  // namespace sandboxctl::agent
