#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Keeps the sessions' state in the settings volume, so that it outlasts a restart of the container. It
/// writes a moment after a change, so that no command waits for the disk.
class SessionStore {
 public:
  /// Gives a session's state, or an empty string if it has none or is gone.
  using StateOf = std::function<std::string(const std::string& session)>;

  SessionStore(EventLoop& loop, StateOf state_of);

  /// Gives the state of each session that an earlier run of the server had.
  [[nodiscard]] static std::map<std::string, std::string> load();
  void note_change(const std::string& session);
  void flush();

 private:
  StateOf state_of_;
  std::set<std::string> changed_;
  Timer delay_;
};

}  // namespace sandboxctl::server
