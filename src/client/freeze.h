#pragma once

#include "base/uninherited_fd.h"
#include "client/client.h"

namespace sandboxctl::client {

/// Keeps every process of a sandbox stopped until this object is destroyed, or this process dies. Tree and
/// file calls work meanwhile, but commands wait, so the holder must run none. Freezes may overlap. A freeze
/// does nothing if the server is too old to have the route.
class Freeze {
 public:
  /// Returns when every thread has stopped.
  explicit Freeze(Client& client);

  /// Throws if the connection was cut, since what was read by then may not be of one instant.
  void require_held() const;

 private:
  UninheritedFd connection_;
};

}  // namespace sandboxctl::client
