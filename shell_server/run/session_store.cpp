#include "run/session_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "loop/log.h"
#include "wire/config.h"

namespace sandboxctl::server {
namespace {

constexpr std::string_view session_prefix = "session-";

std::string path_of_session(const std::string& name) {
  return std::string{wire::settings_folder}.append("/").append(session_prefix).append(name);
}

}  // namespace

SessionStore::SessionStore(EventLoop& loop, StateOf state_of)
    : state_of_(std::move(state_of)), delay_(loop, [this] { flush(); }) {}

std::map<std::string, std::string> SessionStore::load() {
  std::map<std::string, std::string> states;
  for (const auto& file : read_folder(open_file(wire::settings_folder, O_RDONLY).get())) {
    if (!file.name.starts_with(session_prefix)) continue;
    const auto name = file.name.substr(session_prefix.size());
    states[name] = read_whole_file(path_of_session(name)).value_or("");
  }
  return states;
}

void SessionStore::note_change(const std::string& session) {
  changed_.insert(session);
  if (!delay_.is_set()) delay_.start(std::chrono::milliseconds{250});
}

void SessionStore::flush() {
  for (const auto& name : std::exchange(changed_, {})) {
    const auto path = path_of_session(name);
    try {
      const auto state = state_of_(name);
      if (state.empty()) {
        ::unlink(path.c_str());
      } else if (read_whole_file(path) != state) {
        replace_file(path, state);
      }
    } catch (const Error& error) {
      log(error.what());  // the agent may have filled the disk
    }
  }
}

}  // namespace sandboxctl::server
