#pragma once

#include <optional>
#include <string>

#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Notices the connections that the kernel refuses before they reach the server. Seeing their packets would
/// take NET_RAW, so it reads the kernel's counters, which tell neither the address nor the port.
class RefusedDials {
 public:
  /// Takes the name that was dialled, which is empty for a bare address.
  using Report = std::function<void(const std::string& name)>;

  RefusedDials(EventLoop& loop, Report report);

  /// A refusal is put down to this name, if it comes soon and no client has connected first.
  void note_lookup(const std::string& name);
  void note_client() { looked_up_.clear(); }
  void check();

 private:
  struct Counters {
    std::string unrouted, refused;
  };
  static Counters read_counters();

  Report report_;
  Timer next_check_;
  Counters seen_ = read_counters();
  std::string looked_up_;
  Clock::time_point looked_up_at_;
};

}  // namespace sandboxctl::server
