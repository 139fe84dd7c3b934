#pragma once

#include <sys/types.h>

#include <memory>
#include <stop_token>

#include "client/client.h"

namespace sandboxctl::client {

/// A lease is a connection that tells the server that this process is alive. A thread reconnects whenever it
/// is cut.
class Lease {
 public:
  explicit Lease(std::shared_ptr<Client> client);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { end(); }

  void end();

 private:
  std::stop_source ending_;
  pid_t process_;
};

}  // namespace sandboxctl::client
